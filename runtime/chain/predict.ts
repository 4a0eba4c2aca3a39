// Runs a chain on a request. The shim and the compiler's cross-validation both use this, so evidence is about the very
// code that serves.
import { checkSupport } from '../guard/support.js';
import { own } from '../json.js';
import { contextFor } from '../operators/index.js';
import type { Exit } from '../reasons.js';
import type { Turn } from '../step.js';
import { perform } from './action.js';
import type { Node, Program } from './chain.js';
import { classify } from './classifier.js';
import { holds } from './condition.js';
import type { Scene } from './scene.js';

export interface Prediction {
  step: string;
  turn: Turn;
  confidence: number;
}

export function choose({ root, steps, models }: Program, scene: Scene): { step: string; confidence: number } {
  const context = contextFor(scene, models);
  const resolves = (id: string): boolean => {
    const step = own(steps, id);
    return step !== undefined && perform(step.action, context) !== undefined;
  };
  let node: Node = root;
  while (node.kind === 'if') node = holds(node.condition, context, resolves) ? node.yes : node.no;
  if (node.kind === 'step') return node;
  const classifier = node.kind === 'class' ? own(models.classifiers, node.model) : undefined;
  const verdict = classifier && classify(classifier, scene);
  return { step: verdict?.label ?? '', confidence: verdict?.probability ?? 0 };
}

/** The chain's answer if its bindings and its support hold, else why not, with the step that it had come to. */
export function predict(program: Program, scene: Scene): Prediction | (Exit & { step?: string }) {
  const { step, confidence } = choose(program, scene);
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
