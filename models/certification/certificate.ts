// Certifies a pool: finds the loosest confidence threshold above which its wrong rate is within the budget.
import type { Applicant, JudgedPool } from './applicant.js';
import { asPercent, casesWanted, countMisses, missesTooOften, thresholdHeld } from './applicant.js';
import type { Terms } from './bound.js';
import { certifiedThreshold, cleanCasesNeeded, mainThreshold, missRate, thresholdsFor, trialsOf } from './bound.js';
import type { Point } from './evidence.js';

export interface Certificate {
  /** 1 if the pool has none. */
  threshold: number;
  lacks?: string;
}

/**
 * The threshold that a pool keeps without passing the test again. A rule's drift takes its evidence out of the pool, and
 * the other rules must not fall with it. So a certificate stands until misses speak against it.
 */
function keptThreshold(judged: JudgedPool, counted: Applicant[], points: Point[], terms: Terms): number | undefined {
  const { pool, members, settings } = judged;
  const held = Math.min(...members.map((member) => thresholdHeld(member, pool) ?? 1));
  const newcomers = counted.filter((member) => thresholdHeld(member, pool) === undefined);
  const stands = (threshold: number): boolean => {
    // A newcomer that is refused for its own misses is not served, so it takes nothing from those that are.
    const refused = newcomers.filter((member) => missesTooOften(trialsOf(member.points, threshold), judged));
    const unserved = new Set(refused.flatMap((member) => member.points));
    const trials = trialsOf(
      points.filter((point) => !unserved.has(point)),
      threshold,
    );
    const rateHolds = missRate(trials) <= pool.budget;
    if (threshold === held) return rateHolds || countMisses(trials) < settings.certification.missesToWithdraw;
    // A stricter threshold takes over only if it has as many cases as a new certificate would need.
    return rateHolds && trials.length >= cleanCasesNeeded(terms, settings);
  };
  return thresholdsFor(pool.budget, settings).findLast((threshold) => threshold >= held && stands(threshold));
}

function whatIsLacking(points: Point[], terms: Terms, { pool, settings }: JudgedPool): string {
  const trials = trialsOf(points, mainThreshold(pool.budget, settings));
  const wanted = cleanCasesNeeded(terms, settings) - trials.length;
  if (wanted > 0) return `${wanted} more agreeing cases in the ${pool.name} pool`;
  return `the ${pool.name} pool missed ${countMisses(trials)} of ${trials.length}, too many to show ${asPercent(pool.budget)}`;
}

/** `unattributed` are the pool's points that belong to none of its rules. Leaving them out would hide misses. */
export function certificateOf(judged: JudgedPool, unattributed: Point[]): Certificate {
  const { pool, members, settings } = judged;
  // A rule with too few cases to be served says nothing about those that are, for better or worse.
  const counted = members.filter(
    (member) => thresholdHeld(member, pool) !== undefined || casesWanted(member, 0, judged) <= 0,
  );
  const points = [...counted.flatMap((member) => member.points), ...unattributed].sort((a, b) => a.seq - b.seq);
  const terms: Terms = {
    budget: pool.budget,
    level: settings.confidenceLevel[pool.kind],
    expectFewMisses: counted.some((member) => member.vouched),
  };
  const earned = certifiedThreshold(points, terms, settings) ?? 1;
  const kept = keptThreshold(judged, counted, points, terms) ?? 1;
  const threshold = Math.min(earned, kept);
  return threshold < 1 ? { threshold } : { threshold, lacks: whatIsLacking(points, terms, judged) };
}
