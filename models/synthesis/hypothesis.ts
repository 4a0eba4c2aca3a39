// An action that may become a rule, and what it does on any case.

import type { Action } from '../../runtime/core/chain/action.js';
import { actionSchema, expressionsOf, perform, toolsIn } from '../../runtime/core/chain/action.js';
import { digest } from '../../runtime/core/digest.js';
import { canonical } from '../../runtime/core/json.js';
import type { Meaning } from '../../runtime/core/meaning/meaning.js';
import type { ProseFields } from '../../runtime/core/meaning/prose-fields.js';
import { memoize } from '../../runtime/core/memo.js';
import { agreeInOrder } from '../../runtime/core/messages/agreement.js';
import type { EvaluationContext } from '../../runtime/core/messages/context.js';
import { toolsOf, turnKey } from '../../runtime/core/messages/identity.js';
import type { Turn } from '../../runtime/core/messages/message.js';
import { Evaluator, inputsOf } from '../../runtime/core/operators/index.js';
import type { Kind } from '../../runtime/core/policy.js';
import type { Case } from '../case.js';
import type { Outcomes } from './outcomes.js';

export interface Hypothesis {
  /** Names its action. In a chain, it is the id that its rule has there. */
  id: string;
  action: Action;
  cost: number;
  /** Whether its values come from a trained model. */
  trained: boolean;
  /** Whether it has all its values. Missing if the action reads nothing, or needs a trained model. */
  resolves?(example: Case): boolean;
  /** Whether it would make a call that the run has made. */
  repeats?(example: Case): boolean;
  /** Whether it gives the model's answer. */
  explains(example: Case): boolean;
  /** Whether its reads were served later in the run, which hides whether the model would have made them. */
  isMoot?(example: Case): boolean;
  /** The turn that it gives on a case that it explains. */
  turnOn(example: Case): Turn;
  /** See `Rule`. */
  meaning?: Meaning;
  prose?: ProseFields;
}

export interface PlainHypothesis extends Hypothesis {
  /** The `turnKey` of what it gives, or the empty text. */
  outcomeOf(example: Case): string;
}

export const actionId = (action: Action): string => digest(canonical(actionSchema.encode(action)));

/** How many calls an action makes. One for each element of a list counts as two. */
export function callsMadeBy({ action }: Hypothesis): number {
  return action.kind === 'calls' ? action.calls.reduce((sum, { each }) => sum + (each ? 2 : 1), 0) : 0;
}

/** The tools that a case's answer calls, as one text. */
export const toolsCalledIn: (example: Case) => string = memoize(({ turn }: Case) => toolsOf(turn).join());

/** For an action that needs no trained model. What it gives on each case is remembered. */
export function plainHypothesis(
  { id, action, cost }: Pick<Hypothesis, 'id' | 'action' | 'cost'>,
  kind: Kind,
  outcomes: Outcomes,
): PlainHypothesis {
  const readsInput = expressionsOf(action).some((expr) => inputsOf(expr).length > 0);
  const tools = toolsIn(action).join();
  const outcomeOn = (context: EvaluationContext): string => {
    const turn = perform(action, new Evaluator(context));
    return turn ? turnKey(turn) : '';
  };
  const remembered = outcomes.remembering(outcomeOn);
  let constant: string | undefined;
  const outcomeOf = ({ context }: Case): string => {
    if (readsInput) return remembered(context);
    constant ??= outcomeOn(context);
    return constant;
  };
  const keepsOrder = ({ context, turn }: Case): boolean => {
    if (kind !== 'write' || turn.calls.length < 2) return true;
    const given = perform(action, new Evaluator(context));
    return given !== undefined && agreeInOrder(given, turn, kind);
  };
  return {
    id,
    action,
    cost,
    trained: false,
    outcomeOf,
    turnOn: ({ context, turn }) => perform(action, new Evaluator(context)) ?? turn,
    resolves: readsInput ? (example) => outcomeOf(example) !== '' : undefined,
    repeats: action.kind === 'calls' ? (example) => example.context.hasMade(outcomeOf(example)) : undefined,
    explains: (example) =>
      toolsCalledIn(example) === tools && outcomeOf(example) === example.key && keepsOrder(example),
  };
}
