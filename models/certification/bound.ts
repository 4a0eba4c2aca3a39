// The test that a wrong rate is within its budget, and the choice of a confidence threshold by it.
//
// A gambler stakes a share of their wealth on each case being right, at odds that are fair if the wrong rate equals the
// budget. If it is higher, their wealth is a supermartingale, so the chance that it ever reaches 1 / α is at most α,
// however often it is looked at (Ville's inequality).
import type { Point } from './evidence.js';

/** What one run showed of one step. The passes of a loop are not independent, so together they are one trial. */
export interface Trial {
  task: string;
  /** How many steps it stands for, and the share of them that missed. */
  weight: number;
  missed: number;
}

export interface Terms {
  budget: number;
  level: number;
  /** Whether other data, such as a neighbouring version's, promises few misses. The test is valid either way. */
  hopeful?: boolean;
}

/** The share of the wealth that a gambler stakes, and their share of the first wealth: as a rule, and if hopeful. */
const STAKES = [
  [0.98, 0.25, 0.8],
  [0.7, 0.35, 0.1],
  [0.45, 0.2, 0.05],
  [0.25, 0.12, 0.03],
  [0.12, 0.08, 0.02],
] as const;
const stakesOf = (hopeful: boolean | undefined): [stake: number, share: number][] =>
  STAKES.map(([stake, ...shares]) => [stake, shares[hopeful ? 1 : 0]]);
/**
 * Stakes are scaled to the heaviest recent case, so with audits at full weight every live case counts for little. A cap
 * tilts the sample towards live cases, which are the doubtful ones; `missRate`, which is not capped, must agree.
 */
const WEIGHT_CAPS = [1, 4, Infinity];
const FORGETTING = 0.99;
/** However clean its pool, no answer is served whose own doubt is more than this many times the budget. */
const MOST_DOUBT = 10;
const THRESHOLDS = [
  0.9999, 0.999, 0.997, 0.995, 0.99, 0.98, 0.97, 0.96, 0.95, 0.93, 0.9, 0.87, 0.84, 0.8, 0.77, 0.75, 0.72, 0.7, 0.67,
  0.65, 0.6, 0.55, 0.5,
];

const MAIN_SHARE = 0.84;

const thresholdFor = (doubt: number): number => THRESHOLDS.findLast((threshold) => 1 - threshold <= doubt + 1e-9) ?? 1;

/** From the strictest. */
export function thresholdsFor(budget: number): number[] {
  return THRESHOLDS.filter((threshold) => threshold >= thresholdFor(MOST_DOUBT * budget));
}

/** The trials among the points that are at least this confident, in the order of the points. */
export function trialsOf(points: Point[], threshold: number): Trial[] {
  const trials = new Map<string, Trial>();
  for (const { run, step, task, weight, agreed, confidence } of points) {
    if (confidence < threshold) continue;
    const before = trials.get(step + run) ?? { weight: 0, missed: 0 };
    const total = before.weight + weight;
    const missed = (before.missed * before.weight + (agreed ? 0 : weight)) / total;
    trials.set(step + run, { task, weight: total, missed });
  }
  return [...trials.values()];
}

export function missRate(trials: Trial[]): number {
  let [wrong, all] = [0, 0];
  for (const { missed, weight } of trials) [wrong, all] = [wrong + missed * weight, all + weight];
  return all ? wrong / all : 0;
}

/** Whether the trials, in the order in which they came, show at this level that the wrong rate is below the budget. */
function withinBudget(trials: Trial[], { budget, level, hopeful }: Terms): boolean {
  if (missRate(trials) > budget) return false;
  const gamblers = WEIGHT_CAPS.flatMap((cap) =>
    stakesOf(hopeful).map(([stake, share]) => ({ cap, stake, wealth: share / WEIGHT_CAPS.length })),
  );
  let heaviest = 1;
  for (const { missed, weight } of trials) {
    const payoff = (budget - missed) / (1 - budget);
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

/** The lowest wrong rate that so many misses in so many trials of equal weight rule out, by the same test. */
export function upperBound(trials: number, misses: number, level: number): number {
  const wealth = (rate: number): number =>
    stakesOf(false).reduce((sum, [stake, share]) => {
      const growth = (trials - misses) * Math.log1p((stake * rate) / (1 - rate)) + misses * Math.log1p(-stake);
      return sum + share * Math.exp(growth);
    }, 0);
  let [low, high] = [0, 1];
  while (high - low > 1e-6) {
    const middle = (low + high) / 2;
    if (wealth(middle) * (1 - level) >= 1) high = middle;
    else low = middle;
  }
  return high;
}

/** How many cases without a miss pass the test. */
export function cleanCasesNeeded({ budget, level, hopeful }: Terms): number {
  const wealth = (n: number): number =>
    stakesOf(hopeful).reduce((sum, [stake, share]) => sum + share * (1 + (stake * budget) / (1 - budget)) ** n, 0);
  let cases = Math.floor(Math.log(1 - level) / Math.log(1 - budget));
  while (wealth(cases) * (1 - level) * MAIN_SHARE < 1) cases += Math.ceil(cases / 1000) || 1;
  return cases;
}

/** The threshold at which a pool is most likely to pass: strict enough to be clean, loose enough to have cases. */
export function mainThreshold(budget: number): number {
  return thresholdFor(Math.min(2 * budget, Math.max(budget, 0.02)));
}

/**
 * The loosest threshold that passes. They are tried in a fixed order, from the strictest. The chance of a false pass is
 * shared out in advance among three starts; a threshold that passes hands its share on, and one that fails loses it.
 */
export function certifiedThreshold(points: Point[], terms: Terms): number | undefined {
  const main = mainThreshold(terms.budget);
  const others = [thresholdFor((1 - main) / 5), thresholdFor((1 - main) * 3)];
  let [passed, share]: [number | undefined, number] = [undefined, 0];
  for (const threshold of thresholdsFor(terms.budget)) {
    if (threshold === main) share += MAIN_SHARE;
    if (others.includes(threshold)) share += (1 - MAIN_SHARE) / others.length;
    const level = 1 - (1 - terms.level) * share;
    if (share && withinBudget(trialsOf(points, threshold), { ...terms, level })) passed = threshold;
    else share = 0;
  }
  return passed;
}
