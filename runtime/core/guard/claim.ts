// Turns a chain's prediction into a claim that can be compared with what the model does.

import { slotValues } from '../chain/action.js';
import type { Program } from '../chain/chain.js';
import { own } from '../json.js';
import type { VectorOf } from '../meaning/meaning.js';
import { means } from '../meaning/meaning.js';
import { clausesOf, factsIn } from '../meaning/reply-form.js';
import type { Claim } from '../messages/agreement.js';
import type { EvaluationContext } from '../messages/context.js';
import type { Turn } from '../messages/message.js';
import { Evaluator } from '../operators/index.js';
import type { Prediction } from './predict.js';

export function claimOf(
  program: Program,
  { rule, turn }: Pick<Prediction, 'rule' | 'turn'>,
  context: EvaluationContext,
  vectorOf: VectorOf,
): Claim {
  const { action, meaning } = own(program.rules, rule) ?? {};
  const { strays, plain = [] } = program.habits ?? {};
  if (!action || !meaning) return { turn, strays };
  const isParaphrase = (other: Turn): boolean => {
    const values = slotValues(action, new Evaluator(context, program.models));
    if (!values || other.calls.length) return false;
    return means(meaning, values, clausesOf(other, factsIn(other, context, plain)), vectorOf);
  };
  return { turn, strays, isParaphrase };
}

/** The texts whose embeddings it takes to compare a prediction with a turn. Mostly there are none. */
export function textsToEmbed(claimWith: (vectorOf: VectorOf) => Claim, turn: Turn): string[] {
  const asked: string[] = [];
  claimWith((text) => void asked.push(text)).isParaphrase?.(turn);
  return asked;
}
