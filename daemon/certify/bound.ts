// The test that a wrong rate is within its budget, and the choice of a confidence threshold by it.
//
// A gambler stakes a share of their wealth on each case being right, at odds that are fair if the wrong rate equals the
// budget. If it is higher, their wealth is a supermartingale, so the chance that it ever reaches 1 / α is at most α,
// however often it is looked at (Ville's inequality).
import type { Point } from './evidence.js';

export type Trial = Pick<Point, 'confidence' | 'agreed' | 'weight'>;

/** The share of the wealth that is staked, and the share of the first wealth that plays so. */
const STAKES = [
  [0.99, 0.4],
  [0.6, 0.3],
  [0.3, 0.2],
  [0.15, 0.1],
] as const;
/**
 * Stakes are scaled to the heaviest recent case, so with audits at full weight every live case counts for little. A cap
 * tilts the sample towards live cases, which are the doubtful ones; `missRate`, which is not capped, must agree.
 */
const WEIGHT_CAPS = [1, 4, Infinity];
const FORGETTING = 0.99;
export const THRESHOLDS = [
  0.999, 0.997, 0.995, 0.99, 0.98, 0.97, 0.96, 0.95, 0.93, 0.9, 0.87, 0.84, 0.8, 0.75, 0.7, 0.65, 0.6, 0.55, 0.5,
];

export function missRate(trials: Trial[]): number {
  let [missed, all] = [0, 0];
  for (const { agreed, weight } of trials) [missed, all] = [missed + (agreed ? 0 : weight), all + weight];
  return all ? missed / all : 0;
}

/** Whether the trials, in the order in which they came, show at this level that the wrong rate is below the budget. */
export function withinBudget(trials: Trial[], budget: number, level: number): boolean {
  if (missRate(trials) > budget) return false;
  const gamblers = WEIGHT_CAPS.flatMap((cap) =>
    STAKES.map(([stake, share]) => ({ cap, stake, wealth: share / WEIGHT_CAPS.length })),
  );
  let heaviest = 1;
  for (const { agreed, weight } of trials) {
    const payoff = agreed ? budget / (1 - budget) : -1;
    heaviest = Math.max(weight, 1 + (heaviest - 1) * FORGETTING);
    let wealth = 0;
    for (const gambler of gamblers) {
      gambler.wealth *= 1 + (gambler.stake * payoff * Math.min(weight, gambler.cap)) / Math.min(heaviest, gambler.cap);
      wealth += gambler.wealth;
    }
    if (wealth * (1 - level) >= 1) return true;
  }
  return false;
}

/** How many cases without a miss pass the test. */
export function cleanCasesNeeded(budget: number, level: number): number {
  const wealth = (n: number): number =>
    STAKES.reduce((sum, [stake, share]) => sum + share * (1 + (stake * budget) / (1 - budget)) ** n, 0);
  let cases = Math.floor(Math.log(1 - level) / Math.log(1 - budget));
  while (wealth(cases) * (1 - level) < 1) cases += Math.ceil(cases / 1000) || 1;
  return cases;
}

/**
 * The loosest threshold that passes. They are tried in order, stopping at the first that fails, which keeps the level.
 * The strictest have too few cases to pass, so the start is chosen from the confidences, without the outcomes.
 */
export function certifiedThreshold(trials: Trial[], budget: number, level: number): number | undefined {
  const above = THRESHOLDS.map((threshold) => trials.filter(({ confidence }) => confidence >= threshold));
  const promises = above.map((some) => {
    const doubt = Math.max(1e-9, some.reduce((sum, { confidence }) => sum + 1 - confidence, 0) / some.length);
    const divergence = doubt * Math.log(doubt / budget) + (1 - doubt) * Math.log((1 - doubt) / (1 - budget));
    return doubt < budget ? some.length * divergence : 0;
  });
  const enough = above.findIndex(({ length }) => length >= cleanCasesNeeded(budget, level));
  let passed: number | undefined;
  for (let index = Math.max(enough, promises.indexOf(Math.max(...promises))); index < above.length; index += 1) {
    if (!withinBudget(above[index] ?? [], budget, level)) break;
    passed = THRESHOLDS[index];
  }
  return passed;
}
