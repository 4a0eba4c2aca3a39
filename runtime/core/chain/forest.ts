// Evaluates a random forest, which says how likely the model is to do what one rule does.

import * as z from 'zod';
import type { Condition } from './condition.js';
import { conditionSchema } from './condition.js';

/** A probability, or a test: the position of a condition, and where to go on if it holds and if it does not. */
export type ForestTree = number | [condition: number, yes: ForestTree, no: ForestTree];

/** Turns the trees' mean vote into a confidence. */
export interface Calibration {
  /** The confidence of a unanimous vote. */
  ceiling: number;
  /** Trees that each see a part of the facts may agree less than they are right. The odds are raised to this power. */
  exponent: number;
}

export interface Forest {
  conditions: Condition[];
  trees: ForestTree[];
  calibration: Calibration;
}

/** A forest has tens of thousands of nodes, and a schema for each would take longer than a request may. */
function isTree(value: unknown): boolean {
  if (!Array.isArray(value)) return typeof value === 'number';
  return value.length === 3 && Number.isInteger(value[0]) && isTree(value[1]) && isTree(value[2]);
}

const conditions = z.array(conditionSchema);
const trees = z.array(z.custom<ForestTree>(isTree, 'expected a number, or a position and two trees')).min(1);

/** Chain files call the trees `jurors`, and the exponent `boldness`. */
export const forestSchema = z.codec(
  z.object({ conditions, jurors: trees, ceiling: z.number(), boldness: z.number() }),
  z.custom<Forest>(),
  {
    decode: ({ conditions, jurors, ceiling, boldness }) => ({
      conditions,
      trees: jurors,
      calibration: { ceiling, exponent: boldness },
    }),
    encode: ({ conditions, trees, calibration }) => ({
      conditions,
      jurors: trees,
      ceiling: calibration.ceiling,
      boldness: calibration.exponent,
    }),
  },
);

export function confidenceOf(vote: number, { ceiling, exponent }: Calibration): number {
  const oddsAgainst = Math.max(0, 1 - vote) / vote;
  return ceiling / (1 + oddsAgainst ** exponent);
}

/** The forest's calibrated confidence. Each condition is tested once at most. */
export function forestConfidence(forest: Forest, holds: (condition: Condition) => boolean): number {
  const answers: (boolean | undefined)[] = [];
  let sum = 0;
  for (let node of forest.trees) {
    while (typeof node !== 'number') {
      const position = node[0];
      const condition = forest.conditions[position];
      answers[position] ??= condition !== undefined && holds(condition);
      node = answers[position] ? node[1] : node[2];
    }
    sum += node;
  }
  return confidenceOf(sum / forest.trees.length, forest.calibration);
}
