// What a branch may test.
import * as z from 'zod';
import type { Json } from '../json.js';
import { memoize } from '../memo.js';
import type { Scene } from '../messages/context.js';
import { callKey, type Turn, turnKey } from '../messages/message.js';
import { exprSchema } from '../operators/index.js';
import { type Context, jsonSchema } from '../operators/operator.js';
import { isFailure } from '../text/structure.js';
import { occurrences, type Passage, tokensOf } from '../text/tokens.js';

export const SIZES = {
  turns: ({ turns }: Scene): number => turns.length,
  'turns since a reply': ({ turns }: Scene): number =>
    turns.length - 1 - turns.findLastIndex(({ calls }) => !calls.length),
  'length of the message': ({ message }: Scene): number => message.text.length,
  'length of the reply': (scene: Scene): number => scene.passages('reply')[0]?.text.length ?? 0,
};
export type Size = keyof typeof SIZES;

export const conditionSchema = z.discriminatedUnion('kind', [
  /** Every argument of a step has a value. This is how a loop goes on, and ends. */
  z.object({ kind: z.literal('resolves'), step: z.string() }),
  /** The run has already made the very call that a step would make. */
  z.object({ kind: z.literal('repeats'), step: z.string() }),
  z.object({ kind: z.literal('equals'), value: exprSchema, to: jsonSchema }),
  z.object({ kind: z.literal('atMost'), value: exprSchema, limit: z.number() }),
  /** This value, or one in this list, stands in a user's message, or in what fills the prompt. */
  z.object({ kind: z.literal('said'), value: exprSchema }),
  z.object({ kind: z.literal('mentions'), source: z.string(), word: z.string() }),
  z.object({ kind: z.literal('called'), tool: z.string() }),
  /** The turn before the last had this shape. */
  z.object({ kind: z.literal('previous'), shape: z.string() }),
  z.object({ kind: z.literal('size'), of: z.enum(Object.keys(SIZES) as Size[]), limit: z.number() }),
  z.object({ kind: z.literal('failed') }),
]);
export type Condition = z.infer<typeof conditionSchema>;

export function justFailed(scene: Scene): boolean {
  return scene.latest.some(({ result }) => result && isFailure(result));
}

export function previousShape(scene: Scene): string {
  return scene.path.at(-2) ?? '(none)';
}

export function wasSaid({ said, prompt }: Scene, value: Json | undefined): boolean {
  const texts = [value].flat().filter((part) => typeof part === 'string');
  return texts.some((text) => text && [...said, prompt].some((passage) => occurrences(passage, text).length > 0));
}

export const wordsOf: (passage: Passage) => Set<string> = memoize(
  (passage: Passage) => new Set(tokensOf(passage).map(({ word }) => word)),
);

export const callsMade: (scene: Scene) => Set<string> = memoize(
  (scene: Scene) => new Set(scene.exchanges.map(({ call }) => callKey(call))),
);

/** `turnOf` gives the turn that a step would give. */
export function holds(condition: Condition, context: Context, turnOf: (step: string) => Turn | undefined): boolean {
  const { scene } = context;
  const value = 'value' in condition ? context.evaluate(condition.value) : undefined;
  switch (condition.kind) {
    case 'resolves':
      return turnOf(condition.step) !== undefined;
    case 'repeats': {
      const turn = turnOf(condition.step);
      return turn !== undefined && callsMade(scene).has(turnKey(turn));
    }
    case 'equals':
      return value === condition.to;
    case 'atMost':
      return typeof value === 'number' && value <= condition.limit;
    case 'said':
      return wasSaid(scene, value);
    case 'mentions':
      return scene.passages(condition.source).some((text) => wordsOf(text).has(condition.word));
    case 'called':
      return scene.tools.includes(condition.tool);
    case 'previous':
      return previousShape(scene) === condition.shape;
    case 'size':
      return SIZES[condition.of](scene) <= condition.limit;
    case 'failed':
      return justFailed(scene);
  }
}
