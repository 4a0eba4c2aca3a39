// A rule that is up for certification, and what its own record says.

import type { Standing } from '../../runtime/core/chain/catalog.js';
import { sumBy } from '../../runtime/core/group.js';
import type { Kind, Pool } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import { countTasks } from '../case.js';
import { thresholdsFor } from './thresholds.js';
import type { Trial } from './trials.js';
import { countMisses, sumMisses, sureOnes } from './trials.js';

export type RuleState = Standing['state'];

export interface Verdict {
  state: RuleState;
  /** What it was judged for. */
  kind: Kind;
  budget: number;
  /** The least confidence at which it is served. 1 if it was never promoted. */
  threshold: number;
  /** Its own record. */
  cases: number;
  tasks: number;
  misses: number;
  /** Why it is not promoted, in words. */
  lacks: string | null;
}

export interface Applicant {
  tools: string[];
  /** The same for rules that do the very same, in whichever chain. */
  action: string;
  trials: Trial[];
  /** Whether some of its predictions are no trials, because an earlier rule would have made those reads. */
  forestalled?: boolean;
  before?: Verdict & { demotions: number };
  /** Set if something else than its tools keeps it from being served: its chain is disabled, or it is a safety check. */
  barred?: string;
  /** Its trials in an imported log. */
  logged?: Trial[];
  /**
   * How it stood, and its trials, in the versions that differ from this one only by an edit of the prompt. For a write or
   * a reply, only edits that an operator has vouched for count.
   */
  beforeEdit?: { verdict?: Verdict; trials: Trial[] };
}

/** A pool, with the rules that are in it. */
export interface JudgedPool {
  pool: Pool;
  members: Applicant[];
  settings: Settings;
}

export const asPercent = (share: number): string => `${Number((100 * share).toPrecision(2))}%`;

/** A certificate on terms at least as strict as the pool's. */
function thresholdIn(verdict: Verdict | undefined, { kind, budget }: Pool): number | undefined {
  const holds = verdict?.state === 'promoted' && verdict.kind === kind && verdict.budget <= budget;
  return holds ? verdict.threshold : undefined;
}

/** One miss may be chance, so it takes several. */
export function missesTooOften(trials: Trial[], { pool, settings }: JudgedPool): boolean {
  const { ownSlack, missesToWithdraw } = settings.certification;
  return countMisses(trials) >= missesToWithdraw && sumMisses(trials) > ownSlack * pool.budget * trials.length;
}

/** So far over its own limit that chance had no part in it. Leaving such a rule out flatters no other. */
export function missesBeyondDoubt(trials: Trial[], { pool, settings }: JudgedPool): boolean {
  const { ownSlack, deviationsBeyondDoubt } = settings.certification;
  const allowed = ownSlack * pool.budget * trials.length;
  return sumMisses(trials) > allowed + deviationsBeyondDoubt * Math.sqrt(allowed) + 1;
}

/** Whether this version's first trials show that the edit of the prompt has left the rule as it was. */
function survivedEdit({ trials, before, beforeEdit }: Applicant, { pool, settings }: JudgedPool): boolean {
  const { ownSlack, casesToResume } = settings.certification;
  const sure = sureOnes(trials, settings.fits.sureEnough);
  const agrees = sure.length >= casesToResume[pool.kind] && sumMisses(sure) <= ownSlack * pool.budget * sure.length;
  return beforeEdit !== undefined && !before?.demotions && agrees;
}

/** The threshold at which a rule is being served, or at which it resumes after an edit of the prompt. */
export function thresholdHeld(applicant: Applicant, judged: JudgedPool): number | undefined {
  const { before, beforeEdit } = applicant;
  const mayResume = (before?.threshold ?? 1) === 1 && survivedEdit(applicant, judged);
  return thresholdIn(before, judged.pool) ?? (mayResume ? thresholdIn(beforeEdit?.verdict, judged.pool) : undefined);
}

/** The trials that count as the rule's own. */
export function recordOf(applicant: Applicant, judged: JudgedPool): Trial[] {
  const earlier = survivedEdit(applicant, judged) ? applicant.beforeEdit?.trials : undefined;
  return earlier ? [...earlier, ...applicant.trials] : applicant.trials;
}

/** What a rule's record lacks in size at a threshold, in words. That does not depend on how its trials turned out. */
export function tooShort(applicant: Applicant, threshold: number, judged: JudgedPool): string | undefined {
  const { pool, members, settings } = judged;
  const { mostDoublings, borrowedShare } = settings.certification;
  const trials = sureOnes(recordOf(applicant, judged), threshold);
  const demotions = applicant.before?.demotions ?? 0;
  const needed = settings.ownCases[pool.kind] * 2 ** Math.min(demotions, mostDoublings);
  const twins = demotions ? [] : members.filter((other) => other !== applicant && other.action === applicant.action);
  const elsewhere = sumBy(twins, (twin) => sureOnes(twin.trials, threshold).length);
  const cases = needed - trials.length - Math.min(elsewhere, Math.floor(needed * borrowedShare));
  if (cases > 0) return `${cases} more agreeing cases of its own`;
  const tasks = settings.ownTasks[pool.kind] - countTasks(trials);
  return tasks > 0 ? `${tasks} more agreeing tasks` : undefined;
}

/** A rule that misses too often at a threshold may still have a whole record at a stricter one. */
export function ownThreshold(applicant: Applicant, threshold: number, judged: JudgedPool): number | undefined {
  const record = recordOf(applicant, judged);
  if (!missesTooOften(sureOnes(record, threshold), judged)) return threshold;
  return thresholdsFor(judged.pool.budget, judged.settings).findLast(
    (stricter) =>
      stricter > threshold &&
      !missesTooOften(sureOnes(record, stricter), judged) &&
      !tooShort(applicant, stricter, judged),
  );
}
