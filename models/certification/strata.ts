// Sorts the trials of the rules that are to be served into strata, and gives each its share of the recent traffic.
//
// Trials are no fair sample of the traffic: every live step is one, and only a few of the served steps are. Within a stratum
// they are, because its steps are of one rule, or of small rules that stand alike, and have about the same confidence.

import { sumBy } from '../../runtime/core/group.js';
import { obtain } from '../../runtime/core/memo.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Stratum } from './bound.js';
import { thresholdFor } from './thresholds.js';
import type { Trial } from './trials.js';
import { sureOnes } from './trials.js';

/** A rule, at the threshold from which it would be served. */
export interface Offer {
  threshold: number;
  /** The threshold from which it is served now, if it is. */
  held?: number;
  trials: Trial[];
  /** Trials from a log. They show how often it misses, and not how much traffic it has. */
  logged?: Trial[];
}

/** A stratum while it is being filled. It counts its misses by the step as well as by the trial. */
interface Band extends Stratum {
  steps: number;
  missedSteps: number;
}

export function sortedSeqs(offers: Offer[], which: 'seq' | 'lastSeq'): Float64Array {
  const seqs = new Float64Array(sumBy(offers, ({ trials }) => trials.length));
  let filled = 0;
  for (const { trials } of offers) for (const trial of trials) seqs[filled++] = trial[which];
  return seqs.sort();
}

/** The first step of the traffic that stands for what would be served. */
export function recentFrom(offers: Offer[], { certification }: Settings): number {
  const seqs = sortedSeqs(offers, 'lastSeq');
  const recent = Math.max(certification.leastRecentTrials, Math.ceil(certification.recentShare * seqs.length));
  // A newcomer may have taken the place of the others, so only the traffic since it came says what its share is.
  const births = offers.map(({ held, trials }) => (held === undefined ? (trials[0]?.seq ?? 0) : 0));
  return Math.max(seqs.at(-recent) ?? 0, ...births);
}

export function recentConfidences(offers: Offer[], settings: Settings): number[] {
  const from = recentFrom(offers, settings);
  return offers.flatMap(({ trials }) => trials.filter(({ lastSeq }) => lastSeq >= from).map((one) => one.confidence));
}

/** How many steps the trials from `from` on stand for. */
export function trafficOf(trials: Trial[], from: number): number {
  return sumBy(trials, ({ lastSeq, weight }) => (lastSeq >= from ? weight : 0));
}

/**
 * The budget is a share of steps, and a task that misses may have more of them, as when it is asked again and again. So
 * the misses are counted by the trial or by the step, whichever is worse.
 */
function stratumOf({ share, trials, misses, steps, missedSteps }: Band): Stratum {
  return { share, trials, misses: steps ? Math.max(misses, (trials * missedSteps) / steps) : 0 };
}

/**
 * A rule grows surer as its cases grow, so its older trials lie in bands that have little traffic now. Such a band joins
 * the surer one beside it, which errs on the safe side. So does a thin one that is not served yet.
 *
 * Audits go where the doubt is, so a served band is always in surplus beside a surer one, and joining them overstates the
 * misses. They join only if the less sure is idle, or the surer has too few trials for its part of the draws.
 */
function joined(bands: Stratum[], areServed: boolean, budget: number, { certification }: Settings): Stratum[] {
  const joins = (surer: Stratum, band: Stratum): boolean => {
    const hasSurplus = band.trials * surer.share > surer.trials * band.share;
    if (!areServed) {
      return hasSurplus || (band.share > 0 && Math.min(surer.trials, band.trials) < certification.thinStratum);
    }
    const isScarce = surer.trials * budget < surer.share * certification.ampleTrialsTimesBudget;
    return hasSurplus && (isScarce || !band.share);
  };
  const strata: Stratum[] = [];
  for (const band of bands) {
    const surer = strata.at(-1);
    if (surer && joins(surer, band)) {
      surer.share += band.share;
      surer.trials += band.trials;
      surer.misses += band.misses;
    } else if (band.share) strata.push(band);
  }
  return strata;
}

/** Gives none if there is no recent traffic. Trials before `since` are left out. */
export function strataOf(offers: Offer[], from: number, budget: number, settings: Settings, since = 0): Stratum[] {
  const { bandDoubts, ownStratumShare } = settings.certification;
  const edges = bandDoubts.map((budgets) => thresholdFor(budgets * budget, settings));
  const served = offers.map((offer) => ({ ...offer, trials: sureOnes(offer.trials, offer.threshold) }));
  const traffic = sumBy(served, ({ trials }) => trafficOf(trials, from));
  const emptyBands = (): Band[] =>
    [...edges, 0].map(() => ({ share: 0, trials: 0, misses: 0, steps: 0, missedSteps: 0 }));
  const groups = new Map<number | 'small', { servedNow: Band[]; liveNow: Band[] }>();
  for (const [index, { trials, logged = [], threshold, held = Infinity }] of served.entries()) {
    const group = trafficOf(trials, from) >= ownStratumShare * traffic ? index : 'small';
    const { servedNow, liveNow } = obtain(groups, group, () => ({ servedNow: emptyBands(), liveNow: emptyBands() }));
    const add = ({ seq, confidence, steps, missed }: Trial, share: number): void => {
      const band = edges.filter((edge) => confidence < edge).length;
      const stratum = (confidence >= held ? servedNow : liveNow)[band] as Band;
      stratum.share += share;
      if (seq < since) return;
      stratum.trials += 1;
      stratum.misses += missed;
      stratum.steps += steps;
      stratum.missedSteps += steps * missed;
    };
    for (const trial of trials) add(trial, trial.lastSeq >= from ? trial.weight / traffic : 0);
    for (const trial of sureOnes(logged, threshold)) add(trial, 0);
  }
  return [...groups.values()].flatMap(({ servedNow, liveNow }) => [
    ...joined(servedNow.map(stratumOf), true, budget, settings),
    ...joined(liveNow.map(stratumOf), false, budget, settings),
  ]);
}
