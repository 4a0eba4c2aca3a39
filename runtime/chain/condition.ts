// What a branch may test.
import * as z from 'zod';
import { isScalar } from '../json.js';
import { exprSchema } from '../operators/index.js';
import { type Context, jsonSchema } from '../operators/operator.js';
import { isFailure } from '../text/structure.js';
import { occurrences, tokensOf } from '../text/tokens.js';
import type { Scene } from './scene.js';

export const conditionSchema = z.discriminatedUnion('kind', [
  /** Every argument of a step has a value. This is how a loop goes on, and ends. */
  z.object({ kind: z.literal('resolves'), step: z.string() }),
  z.object({ kind: z.literal('equals'), value: exprSchema, to: jsonSchema }),
  z.object({ kind: z.literal('atMost'), value: exprSchema, limit: z.number() }),
  /** This value stands in a user's message, or in what fills the prompt. */
  z.object({ kind: z.literal('said'), value: exprSchema }),
  z.object({ kind: z.literal('mentions'), source: z.string(), word: z.string() }),
  z.object({ kind: z.literal('called'), tool: z.string() }),
  /** The turn before the last had this shape. */
  z.object({ kind: z.literal('previous'), shape: z.string() }),
  z.object({ kind: z.literal('failed') }),
]);
export type Condition = z.infer<typeof conditionSchema>;

export function justFailed(scene: Scene): boolean {
  return scene.latest.some(({ result }) => result && isFailure(result));
}

export function previousShape(scene: Scene): string {
  return scene.path.at(-2) ?? '(none)';
}

export function wasSaid({ said, prompt }: Scene, text: string): boolean {
  return [...said, prompt].some((passage) => occurrences(passage, text).length > 0);
}

export function holds(condition: Condition, context: Context, resolves: (step: string) => boolean): boolean {
  const { scene } = context;
  const value = 'value' in condition ? context.evaluate(condition.value) : undefined;
  switch (condition.kind) {
    case 'resolves':
      return resolves(condition.step);
    case 'equals':
      return value === condition.to;
    case 'atMost':
      return typeof value === 'number' && value <= condition.limit;
    case 'said':
      return isScalar(value) && wasSaid(scene, String(value));
    case 'mentions':
      return scene
        .passages(condition.source)
        .some((text) => tokensOf(text).some(({ word }) => word === condition.word));
    case 'called':
      return scene.tools.includes(condition.tool);
    case 'previous':
      return previousShape(scene) === condition.shape;
    case 'failed':
      return justFailed(scene);
  }
}
