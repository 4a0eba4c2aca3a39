// The test that a wrong rate is within its budget. docs/promise.md gives the whole argument.
//
// Draw m of the trials at random, from each stratum in proportion to its traffic. If the wrong rate were the budget b or
// more, the chance of drawing no miss would be at most exp(−mb). So that chance, worked out exactly for the trials at
// hand and divided by exp(−mb), has a mean of at most 1: it is an e-value. As trials are added it is a reverse martingale,
// so the chance that it is ever as large as 1 / α is at most α (Ville's inequality). So too for an average over several m.
// That covers the looks at which every stratum has its draws. The page says what is known of the earlier ones.

import { sumBy } from '../../runtime/core/group.js';
import type { Settings } from '../../runtime/core/settings.js';

/** Trials that are alike in how often they miss. */
export interface Stratum {
  /** Its share of the traffic. The shares of all strata add up to 1. */
  share: number;
  trials: number;
  /** A trial of several steps may have missed in part. */
  misses: number;
}

export interface Terms {
  budget: number;
  /** The confidence level, 1 − α. */
  level: number;
}

/** The chance that so many trials, drawn without replacement, hold no miss. */
function chanceOfNoMiss({ trials, misses }: Stratum, draws: number): number {
  let chance = 1;
  for (let miss = 0; miss < misses && chance > 0; miss += 1) {
    chance *= 1 - (Math.min(1, misses - miss) * draws) / (trials - miss);
  }
  return Math.max(0, chance);
}

function logEValue(strata: Stratum[], draws: number, rate: number, { certification }: Settings): number {
  let log = draws * rate;
  for (const stratum of strata) {
    const wanted = draws * stratum.share;
    // Drawing all of a thin stratum would let one miss in it undo all other evidence.
    const drawn = Math.min(wanted, stratum.trials < certification.thinStratum ? stratum.trials / 2 : stratum.trials);
    // The traffic that a stratum has too few trials for is taken to be all wrong.
    log += Math.log(chanceOfNoMiss(stratum, drawn)) - (wanted - drawn);
  }
  return log;
}

/** How many cases without a miss pass the test at the main threshold. It is also the smallest number of draws. */
export function cleanCasesNeeded({ budget, level }: Terms, { certification }: Settings): number {
  const { mainShare, fallbackShare, draws } = certification;
  const alpha = (1 - level) * mainShare * (1 - fallbackShare) * (draws[0]?.weight ?? 1);
  return Math.ceil(-Math.log(alpha) / budget);
}

/** The evidence against a wrong rate as high as `rate`. Few draws suit a short, clean record, and many a long one with misses. */
export function eValue(strata: Stratum[], rate: number, terms: Terms, settings: Settings): number {
  if (!strata.length) return 0;
  const fewest = cleanCasesNeeded(terms, settings);
  return sumBy(settings.certification.draws, ({ times, weight }) => {
    return weight * Math.exp(logEValue(strata, times * fewest, rate, settings));
  });
}

/** The best guess at the wrong rate. */
export function missRate(strata: Stratum[]): number {
  return sumBy(strata, ({ share, trials, misses }) => (trials ? (share * misses) / trials : 0));
}

/** Each rate that is tried for a bound is this much lower than the one before, down to the least. */
const BOUND_STEP = 0.98;
const LEAST_BOUND = 1e-5;

/** The lowest wrong rate that the same test rules out, along with all higher ones. */
export function upperBound(strata: Stratum[], level: number, settings: Settings): number {
  let bound = 1;
  for (let rate = BOUND_STEP; rate > LEAST_BOUND; rate *= BOUND_STEP) {
    if (eValue(strata, rate, { budget: rate, level }, settings) * (1 - level) < 1) break;
    bound = rate;
  }
  return bound;
}
