// Fits a small logistic regression over named features, by Newton's method on one weight at a time.

import { append } from '../../runtime/core/group.js';
import { sigmoid } from '../../runtime/core/inference/score.js';
import { add } from './descent.js';

export interface Observed {
  features: [name: string, value: number][];
  right: boolean;
  /** The log-odds while all weights are 0. */
  offset?: number;
  /** How much it counts. By default, 1. */
  weight?: number;
}

const PASSES = 15;
/** Newton's step overshoots where the probabilities are near 0 or 1. */
const LONGEST_STEP = 1;

/** Gives each feature's weight, under a normal prior with a mean of 0 and this variance. */
export function fitLogistic(observations: Observed[], variance: number): Map<string, number> {
  const columns = new Map<string, { row: number; value: number }[]>();
  for (const [row, { features }] of observations.entries()) {
    for (const [name, value] of features) append(columns, name, { row, value });
  }
  const logits = Float64Array.from(observations, ({ offset = 0 }) => offset);
  const weights = new Map<string, number>();
  for (let pass = 0; pass < PASSES; pass += 1) {
    for (const [name, column] of columns) {
      const before = weights.get(name) ?? 0;
      let gradient = -before / variance;
      let curvature = 1 / variance;
      for (const { row, value } of column) {
        const { right, weight = 1 } = observations[row] as Observed;
        const probability = sigmoid(logits[row] as number);
        gradient += weight * value * (Number(right) - probability);
        curvature += weight * value * value * probability * (1 - probability);
      }
      const step = Math.max(-LONGEST_STEP, Math.min(LONGEST_STEP, gradient / curvature));
      weights.set(name, before + step);
      for (const { row, value } of column) add(logits, row, step * value);
    }
  }
  return weights;
}
