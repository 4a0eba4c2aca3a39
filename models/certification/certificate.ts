// Certifies a pool: finds the rules, and the threshold for each, whose traffic together is wrong less often than the budget.

import { sumBy } from '../../runtime/core/group.js';
import type { Applicant, JudgedPool } from './applicant.js';
import { missesBeyondDoubt, ownThreshold, recordOf, thresholdHeld, tooShort } from './applicant.js';
import type { Stratum, Terms } from './bound.js';
import { eValue, missRate } from './bound.js';
import type { Offer } from './strata.js';
import { recentConfidences, recentFrom, sortedSeqs, strataOf, trafficOf } from './strata.js';
import { loosestPassing, mainThreshold, thresholdsFor } from './thresholds.js';
import { countMisses, sumMisses, sureOnes } from './trials.js';

/** The rules that may be served, each with the least confidence that it needs. */
export type Certificate = Map<Applicant, number>;

export function termsOf({ pool, settings }: JudgedPool): Terms {
  return { budget: pool.budget, level: settings.confidenceLevel[pool.kind] };
}

function offersOf(proposed: Certificate, held: Certificate, judged: JudgedPool): Offer[] {
  return Array.from(proposed, ([rule, threshold]) => ({
    threshold,
    held: held.get(rule),
    trials: recordOf(rule, judged),
    logged: rule.logged,
  }));
}

/** The strata of the rules that are being served. */
export function strataServed(held: Certificate, judged: JudgedPool): Stratum[] {
  const offers = offersOf(held, held, judged);
  return strataOf(offers, recentFrom(offers, judged.settings), judged.pool.budget, judged.settings);
}

/** Leaves out the rules that miss too often by themselves, or holds them to a stricter threshold. */
function trimmed(proposed: Certificate, judged: JudgedPool): Certificate {
  const kept: Certificate = new Map();
  for (const [rule, threshold] of proposed) {
    const own = ownThreshold(rule, threshold, judged);
    if (own !== undefined) kept.set(rule, own);
  }
  return kept;
}

/**
 * What is being served needs no new test, or every rule would fall when another's evidence is retired. It stands until
 * the best guess at its wrong rate is over the budget. Then its thresholds rise until the guess is not.
 */
function stillStanding(judged: JudgedPool): Certificate {
  const { pool, members, settings } = judged;
  const held = members.flatMap((rule): [Applicant, number][] => {
    const threshold = thresholdHeld(rule, judged);
    if (threshold === undefined) return [];
    // It may have been certified before the earlier rule's predictions were known.
    const hasLostItsRecord = rule.forestalled && tooShort(rule, threshold, judged);
    return hasLostItsRecord ? [] : [[rule, threshold]];
  });
  const fit = trimmed(new Map(held), judged);
  const loosest = Math.min(...fit.values());
  for (const least of thresholdsFor(pool.budget, settings).toReversed()) {
    if (least < loosest) continue;
    const raised = new Map(Array.from(fit, ([rule, threshold]) => [rule, Math.max(threshold, least)]));
    const misses = sumBy(raised, ([rule, threshold]) => countMisses(sureOnes(recordOf(rule, judged), threshold)));
    const strata = strataServed(raised, judged);
    // A threshold that no recent answer reaches would serve nothing, and only look like a certificate.
    if (!strata.length && least > loosest) break;
    if (misses < settings.certification.missesToWithdraw || missRate(strata) <= pool.budget) return raised;
  }
  return new Map();
}

/** The number of ways to choose `some` of `all`. */
function choices(all: number, some: number): number {
  let ways = 1;
  for (let chosen = 0; chosen < some; chosen += 1) ways *= (all - chosen) / (chosen + 1);
  return ways;
}

/** A prior over 1, 2, 3 and so on that adds up to 1. */
const priorOf = (rank: number): number => 1 / (rank * (rank + 1));

/** The latest start of the form 16, 32, 64 … that leaves half of the trials, with its prior. */
function laterStart(offers: Offer[], { settings }: JudgedPool): { since: number; prior: number } | undefined {
  const { firstRestart } = settings.certification;
  const seqs = sortedSeqs(offers, 'seq');
  const rank = Math.floor(Math.log2(seqs.length / firstRestart));
  return rank < 1 ? undefined : { since: seqs[firstRestart * 2 ** (rank - 1)] ?? 0, prior: priorOf(rank) };
}

/** A test's share of the chance of a false pass, in two factors. */
interface Share {
  /** Fixed in advance, so the numbers of draws may be chosen to suit it. */
  ofRules: number;
  /** Depends on which stricter thresholds have passed. */
  ofThreshold: number;
}

/** Whether the evidence shows that what is left of `proposed` once it is trimmed is within the budget. */
function shown(proposed: Certificate, held: Certificate, share: Share, judged: JudgedPool): boolean {
  const { pool, settings } = judged;
  const alpha = (1 - termsOf(judged).level) * share.ofRules;
  const terms: Terms = { budget: pool.budget, level: 1 - alpha };
  const { fallbackShare } = settings.certification;
  const all = offersOf(proposed, held, judged);
  const kept = trimmed(proposed, judged);
  const from = recentFrom(all, settings);
  const shows = (offers: Offer[], rate: number, prior: number, since?: number): boolean => {
    const evidence = eValue(strataOf(offers, from, pool.budget, settings, since), rate, terms, settings);
    return evidence * prior * share.ofThreshold * alpha >= 1;
  };

  // Trimming looks at the misses. That is paid for by charging the misses of all to the traffic that is kept.
  const served = offersOf(kept, held, judged);
  const traffic = (offers: Offer[]): number =>
    sumBy(offers, ({ trials, threshold }) => trafficOf(sureOnes(trials, threshold), from));
  const rate = (pool.budget * traffic(served)) / traffic(all);
  if (shows(all, rate, 1 - fallbackShare)) return true;

  // Half of what is left forgives the misses of a chain's first programs.
  const later = laterStart(all, judged);
  return later !== undefined && shows(all, rate, (fallbackShare / 2) * later.prior, later.since);
}

/** Newcomers that are within the budget by themselves need nothing of what the others leave of it. */
function passes(proposed: Certificate, held: Certificate, share: Share, judged: JudgedPool): boolean {
  const newcomers: Certificate = new Map([...proposed].filter(([rule]) => !held.has(rule)));
  const loosens = [...held].some(([rule, threshold]) => (proposed.get(rule) ?? 1) < threshold);
  if (!held.size || loosens) return shown(proposed, held, share, judged);
  if (!newcomers.size) return true;
  const half = { ...share, ofRules: share.ofRules / 2 };
  return shown(proposed, held, half, judged) || shown(newcomers, held, half, judged);
}

/** The threshold at which a rule is put to the test: the pool's, unless it misses beyond doubt there. */
function offeredFrom(rule: Applicant, threshold: number, judged: JudgedPool): number | undefined {
  const isHopeless = missesBeyondDoubt(sureOnes(recordOf(rule, judged), threshold), judged);
  return isHopeless ? ownThreshold(rule, threshold, judged) : threshold;
}

/** What is held, together with those of the `waiting` rules whose records are long enough, at one threshold. */
function proposal(threshold: number, waiting: Applicant[], held: Certificate, judged: JudgedPool): Certificate {
  const proposed: Certificate = new Map(held);
  for (const rule of [...held.keys(), ...waiting]) {
    const own = offeredFrom(rule, threshold, judged);
    const isOffered = own !== undefined && (held.has(rule) || !tooShort(rule, threshold, judged));
    if (isOffered) proposed.set(rule, Math.min(own, held.get(rule) ?? 1));
  }
  return proposed;
}

/** Some of the waiting rules, and the share of the chance of a false pass with which they are tested. */
interface Admission {
  rules: Applicant[];
  share: number;
}

/** The newest rules must not hold back the others. Leaving them out is the test as it was before they came. */
function byAge(waiting: Applicant[], judged: JudgedPool): Admission[] {
  const birthOf = (rule: Applicant): number => recordOf(rule, judged)[0]?.seq ?? 0;
  const oldestFirst = waiting.toSorted((a, b) => birthOf(a) - birthOf(b));
  const admissions: Admission[] = [];
  for (let newest = 0; newest < waiting.length; newest = 2 * newest || 1) {
    admissions.push({ rules: oldestFirst.slice(0, waiting.length - newest), share: 1 });
  }
  return admissions;
}

/**
 * Nor must rules that miss. Of the few with the most trials, those within the budget are tested by themselves. That choice
 * looks at the misses, so it gets the other half of the fallback's share, spread over every set that it might have made.
 */
function steadyOnes(waiting: Applicant[], judged: JudgedPool): Admission[] {
  const { pool, settings } = judged;
  const { fallbackShare, mostChosenFrom } = settings.certification;
  const main = mainThreshold(pool.budget, settings);
  const busiest = waiting
    .map((rule) => ({ rule, trials: sureOnes(recordOf(rule, judged), main) }))
    .filter(({ rule }) => !tooShort(rule, main, judged))
    .sort((a, b) => b.trials.length - a.trials.length)
    .slice(0, mostChosenFrom);
  const steady = busiest.filter(({ trials }) => sumMisses(trials) <= pool.budget * trials.length);
  if (!steady.length || steady.length === waiting.length) return [];
  const share = fallbackShare / 2 / busiest.length / choices(busiest.length, steady.length);
  return [{ rules: steady.map(({ rule }) => rule), share }];
}

export function certificateOf(judged: JudgedPool): Certificate {
  const { pool, members, settings } = judged;
  const held = stillStanding(judged);
  const waiting = members.filter((rule) => !held.has(rule) && !tooShort(rule, 0, judged));
  const certified = ({ rules, share }: Admission): Certificate => {
    const isShown = (threshold: number, ofThreshold: number): boolean =>
      passes(proposal(threshold, rules, held, judged), held, { ofRules: share, ofThreshold }, judged);
    const everyRule: Certificate = new Map([...held.keys(), ...rules].map((rule) => [rule, 0]));
    const recent = recentConfidences(offersOf(everyRule, held, judged), settings);
    const threshold = loosestPassing(pool.budget, recent, isShown, settings);
    return threshold === undefined ? held : trimmed(proposal(threshold, rules, held, judged), judged);
  };

  for (const admission of [...byAge(waiting, judged), ...steadyOnes(waiting, judged)]) {
    const certificate = certified(admission);
    if (admission.rules.some((rule) => certificate.has(rule))) return certificate;
  }
  // With no newcomer, the thresholds of those that are served may still be lowered.
  return certified({ rules: [], share: 1 });
}
