// A rule that is up for certification, and what its own record says.
import type { Standing } from '../../runtime/core/chain/catalog.js';
import { sumBy } from '../../runtime/core/group.js';
import type { Kind, Pool } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Trial } from './bound.js';
import { missRate, trialsOf } from './bound.js';
import type { Point } from './evidence.js';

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
  points: Point[];
  before?: Verdict & { demotions: number };
  /** Whether the neighbouring version serves this rule. */
  vouched?: boolean;
}

/** A pool, with the rules that are in it. */
export interface JudgedPool {
  pool: Pool;
  members: Applicant[];
  settings: Settings;
}

export const asPercent = (share: number): string => `${Number((100 * share).toPrecision(2))}%`;
export const countMisses = (trials: Trial[]): number => trials.filter(({ missed }) => missed).length;

/** Live cases are the doubtful ones, and one audit weighs much. So this is the lower of the weighted and the plain count. */
export function ownMisses(trials: Trial[]): number {
  return Math.min(
    missRate(trials) * trials.length,
    sumBy(trials, ({ missed }) => missed),
  );
}

export function missesTooOften(trials: Trial[], { pool, settings }: JudgedPool, forgiven = 0): boolean {
  return ownMisses(trials) > Math.max(settings.certification.ownSlack * pool.budget * trials.length, forgiven);
}

/** The threshold at which a rule is being served, if that was certified on terms at least as strict as the pool's. */
export function thresholdHeld({ before }: Applicant, { kind, budget }: Pool): number | undefined {
  return before?.state === 'promoted' && before.kind === kind && before.budget <= budget ? before.threshold : undefined;
}

/** How many more cases of its own a rule needs at a threshold. Some may be borrowed, unless it was ever demoted. */
export function casesWanted(applicant: Applicant, threshold: number, { pool, members, settings }: JudgedPool): number {
  const { mostDoublings, borrowedShare } = settings.certification;
  const demotions = applicant.before?.demotions ?? 0;
  const needed = settings.ownCases[pool.kind] * 2 ** Math.min(demotions, mostDoublings);
  const twins = members.filter((other) => other !== applicant && other.action === applicant.action);
  const elsewhere = applicant.vouched ? needed : sumBy(twins, (twin) => trialsOf(twin.points, threshold).length);
  const borrowed = demotions ? 0 : Math.min(elsewhere, Math.floor(needed * borrowedShare));
  return needed - trialsOf(applicant.points, threshold).length - borrowed;
}
