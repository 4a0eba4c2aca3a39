// An upper bound on a rate of misses that holds however often it is looked at, as it is by `stats --watch`.
//
// If the rate were r or more, the likelihood ratio of any lower rate to r would gain nothing on average, and nor would a
// mean of such ratios. So the chance that it ever reaches 1 / α is at most α (Robbins's method of mixtures).

import { sumBy } from '../../runtime/core/group.js';

/** The lower rates that are tried, as shares of the rate in question. */
const LOWER_RATES = [0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95];
const HALVINGS = 30;

function evidenceAgainst(rate: number, trials: number, misses: number): number {
  const ratioOf = (share: number): number =>
    Math.exp(misses * Math.log(share) + (trials - misses) * Math.log((1 - share * rate) / (1 - rate)));
  return sumBy(LOWER_RATES, ratioOf) / LOWER_RATES.length;
}

/** The lowest rate that the trials rule out, along with all higher ones. */
export function upperBound(trials: number, misses: number, alpha: number): number {
  let [low, high] = [0, 1];
  for (let halving = 0; halving < HALVINGS; halving += 1) {
    const rate = (low + high) / 2;
    if (evidenceAgainst(rate, trials, misses) * alpha >= 1) high = rate;
    else low = rate;
  }
  return high;
}
