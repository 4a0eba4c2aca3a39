// The test that a wrong rate is within its budget, and the choice of a confidence threshold by it.
//
// A gambler stakes a share of their wealth on each case being right, at odds that are fair if the wrong rate equals the
// budget. If it is higher, their wealth is a supermartingale, so the chance that it ever reaches 1 / α is at most α,
// however often it is looked at (Ville's inequality). The same holds for the sum of several gamblers who start with 1 in all.

import { sumBy } from '../../runtime/core/group.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Point } from './evidence.js';

/** What one run showed of one rule. The passes of a loop are not independent, so together they are one trial. */
export interface Trial {
  task: string;
  /** How many steps it stands for, and the share of them that missed. */
  weight: number;
  missed: number;
}

export interface Terms {
  budget: number;
  /** The confidence level, 1 − α. */
  level: number;
  /** Whether other data, such as a neighbouring version's, promises few misses. The test is valid either way. */
  expectFewMisses?: boolean;
}

const ROUNDING = 1e-9;

function gamblersOf(
  { expectFewMisses }: Partial<Terms>,
  { certification }: Settings,
): { stake: number; wealth: number }[] {
  return certification.gamblers.map(({ stake, start, startIfFewMisses }) => ({
    stake,
    wealth: expectFewMisses ? startIfFewMisses : start,
  }));
}

/** The loosest threshold that lets no larger doubt through. */
function thresholdFor(doubt: number, { certification }: Settings): number {
  return certification.thresholds.findLast((threshold) => 1 - threshold <= doubt + ROUNDING) ?? 1;
}

/** From the strictest. */
export function thresholdsFor(budget: number, settings: Settings): number[] {
  const { thresholds, mostDoubtPerBudget } = settings.certification;
  const loosest = thresholdFor(mostDoubtPerBudget * budget, settings);
  return thresholds.filter((threshold) => threshold >= loosest);
}

/** The threshold at which a pool is most likely to pass: strict enough to be clean, loose enough to have cases. */
export function mainThreshold(budget: number, settings: Settings): number {
  const { mainDoubtPerBudget, mainDoubt } = settings.certification;
  return thresholdFor(Math.min(mainDoubtPerBudget * budget, Math.max(budget, mainDoubt)), settings);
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
  const total = sumBy(trials, ({ weight }) => weight);
  return total ? sumBy(trials, ({ missed, weight }) => missed * weight) / total : 0;
}

/** Whether the trials, in the order in which they came, show at this level that the wrong rate is below the budget. */
function withinBudget(trials: Trial[], terms: Terms, settings: Settings): boolean {
  const { budget, level } = terms;
  const { weightCaps, forgetting } = settings.certification;
  if (missRate(trials) > budget) return false;
  const gamblers = weightCaps.flatMap((cap) =>
    gamblersOf(terms, settings).map(({ stake, wealth }) => ({ cap, stake, wealth: wealth / weightCaps.length })),
  );
  let heaviest = 1;
  for (const { missed, weight } of trials) {
    // It is −1 for a miss, and its mean is 0 if the wrong rate equals the budget.
    const payoff = (budget - missed) / (1 - budget);
    heaviest = Math.max(weight, 1 + (heaviest - 1) * forgetting);
    let wealth = 0;
    for (const gambler of gamblers) {
      const relativeWeight = Math.min(weight, gambler.cap) / Math.min(heaviest, gambler.cap);
      gambler.wealth *= 1 + gambler.stake * relativeWeight * payoff;
      wealth += gambler.wealth;
    }
    if (wealth * (1 - level) >= 1) return true;
  }
  return false;
}

/** What the gamblers have after so many trials of equal weight, if they bet against this wrong rate. */
function wealthAfter(hits: number, misses: number, rate: number, gamblers: ReturnType<typeof gamblersOf>): number {
  return sumBy(gamblers, ({ stake, wealth }) => {
    const logGrowth = hits * Math.log1p((stake * rate) / (1 - rate)) + misses * Math.log1p(-stake);
    return wealth * Math.exp(logGrowth);
  });
}

const BISECTIONS = 20;

/** The lowest wrong rate that so many misses in so many trials of equal weight rule out, by the same test. */
export function upperBound(trials: number, misses: number, level: number, settings: Settings): number {
  const gamblers = gamblersOf({}, settings);
  let low = 0;
  let high = 1;
  for (let round = 0; round < BISECTIONS; round += 1) {
    const middle = (low + high) / 2;
    if (wealthAfter(trials - misses, misses, middle, gamblers) * (1 - level) >= 1) high = middle;
    else low = middle;
  }
  return high;
}

/** With a tiny budget the count is large, and is given to one part in so many. */
const PRECISION = 1000;

/** How many cases without a miss pass the test at the main threshold. */
export function cleanCasesNeeded(terms: Terms, settings: Settings): number {
  const { budget, level } = terms;
  const gamblers = gamblersOf(terms, settings);
  const alpha = (1 - level) * settings.certification.mainShare;
  // No test can pass with fewer than a gambler who stakes everything needs.
  let cases = Math.floor(Math.log(1 - level) / Math.log(1 - budget));
  while (wealthAfter(cases, 0, budget, gamblers) * alpha < 1) cases += Math.ceil(cases / PRECISION) || 1;
  return cases;
}

/**
 * The loosest threshold that passes. They are tried in a fixed order, from the strictest. The chance of a false pass is
 * shared out in advance among three starts; a threshold that passes hands its share on, and one that fails loses it.
 */
export function certifiedThreshold(points: Point[], terms: Terms, settings: Settings): number | undefined {
  const { mainShare, otherStarts } = settings.certification;
  const main = mainThreshold(terms.budget, settings);
  const others = otherStarts.map((factor) => thresholdFor((1 - main) * factor, settings));
  let passed: number | undefined;
  let share = 0;
  for (const threshold of thresholdsFor(terms.budget, settings)) {
    if (threshold === main) share += mainShare;
    if (others.includes(threshold)) share += (1 - mainShare) / others.length;
    const level = 1 - (1 - terms.level) * share;
    if (share && withinBudget(trialsOf(points, threshold), { ...terms, level }, settings)) passed = threshold;
    else share = 0;
  }
  return passed;
}
