// Holds a replay's figures against the thresholds of a CI gate.

import { percent } from '../text/numbers.js';
import type { Savings } from './costs.js';
import type { Score } from './score.js';

export interface Thresholds {
  minBill?: number;
  minWaiting?: number;
  minCalls?: number;
  maxWrong?: number;
  /** The part of the log whose savings count. Wrong steps always count in all of it. */
  gate: 'overall' | 'last-quarter';
}

/** A share that was typed as a percentage may differ from the same share, computed, in its last digit. */
const ROUNDING = 1e-9;

/** Gives a sentence for each threshold that was missed. */
export function missedThresholds(figures: Score & Savings, wanted: Thresholds): string[] {
  const part = wanted.gate === 'overall' ? 'overall' : 'lastQuarter';
  const where = part === 'overall' ? '' : ' in the last quarter';
  const floors = [
    ['bill', figures.bill[part].share, wanted.minBill],
    ['waiting', figures.waiting[part].share, wanted.minWaiting],
    ['calls', figures[part].saved / figures[part].steps, wanted.minCalls],
  ] as const;
  const missed = floors.flatMap(([what, share, least = -Infinity]) =>
    share < least - ROUNDING ? `${percent(share)} of the ${what} would be saved${where}, below ${percent(least)}` : [],
  );
  const { wrong, served } = figures.overall;
  const { maxWrong = 1 } = wanted;
  if (served && wrong / served > maxWrong + ROUNDING)
    missed.push(`${percent(wrong / served)} of the served steps were wrong, above ${percent(maxWrong)}`);
  return missed;
}
