// Runs a chain on a request. The shim and the compiler's cross-validation both use this, so evidence is about the very
// code that serves.

import { perform } from '../chain/action.js';
import type { Node, Program } from '../chain/chain.js';
import { type Condition, holds } from '../chain/condition.js';
import { poll } from '../chain/forest.js';
import { classify } from '../inference/classifier.js';
import { own } from '../json.js';
import type { Scene } from '../messages/context.js';
import type { Turn } from '../messages/message.js';
import { contextFor } from '../operators/index.js';
import { checkSupport } from './support.js';
import type { Exit } from './table.js';

export interface Prediction {
  step: string;
  turn: Turn;
  confidence: number;
}

const LEAST_VOTE = 0.3;

type Choice = Pick<Prediction, 'step' | 'confidence'>;

function choose({ root, steps, models }: Program, scene: Scene): Choice | Exit {
  const context = contextFor(scene, models);
  const turns = new Map<string, Turn | undefined>();
  const turnOf = (id: string): Turn | undefined => {
    const step = own(steps, id);
    if (!turns.has(id)) turns.set(id, step && perform(step.action, context));
    return turns.get(id);
  };
  const test = (condition: Condition): boolean => holds(condition, context, turnOf);
  let node: Node = root;
  while (node.kind === 'if') {
    const { condition, unsure: [low, high] = [0, 0] } = node;
    const value = condition.kind === 'atMost' ? context.evaluate(condition.value) : undefined;
    if (typeof value === 'number' && value > low && value < high)
      return { reason: 'out-of-range', detail: `${value} is near a limit between ${low} and ${high}` };
    node = test(condition) ? node.yes : node.no;
  }
  if (node.kind === 'step') return node;
  if (node.kind === 'vote') {
    const votes = Object.entries(steps).flatMap(([step, { jury }]) =>
      jury && turnOf(step) ? [{ step, confidence: poll(jury, test) }] : [],
    );
    const [winner] = votes.sort((a, b) => b.confidence - a.confidence);
    return winner && winner.confidence >= LEAST_VOTE ? winner : { reason: 'no-branch' };
  }
  const classifier = node.kind === 'class' ? own(models.classifiers, node.model) : undefined;
  const verdict = classifier && classify(classifier, scene);
  return { step: verdict?.label ?? '', confidence: verdict?.probability ?? 0 };
}

/** The chain's answer if its bindings and its support hold, else why not, with the step that it had come to. */
export function predict(program: Program, scene: Scene): Prediction | (Exit & { step?: string }) {
  const chosen = choose(program, scene);
  if ('reason' in chosen) return chosen;
  const { step, confidence } = chosen;
  const { action, layout, support } = own(program.steps, step) ?? {};
  if (!action || !support) return { reason: 'no-branch' };
  const context = contextFor(scene, program.models);
  const turn = perform(action, context, layout);
  if (!turn) return { reason: 'unbound', step };
  const verdict = checkSupport(support, scene, turn);
  if ('reason' in verdict) return { ...verdict, step };
  const sure = [...context.certainty.values()].reduce((product, factor) => product * factor, confidence);
  return { step, turn, confidence: Math.max(0, 1 - (1 - sure) * (1 + verdict.novelty)) };
}
