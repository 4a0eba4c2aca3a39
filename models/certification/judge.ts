// Decides which steps of one version may be served, from their pool's evidence and their own.

import type { StandingRow } from '../../daemon/store/tables.js';
import { groupBy } from '../../runtime/core/group.js';
import { type Policy, type Pool, poolOf } from '../../runtime/core/policy.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { countTasks } from '../case.js';
import {
  certifiedThreshold,
  cleanCasesNeeded,
  mainThreshold,
  missRate,
  type Terms,
  type Trial,
  thresholdsFor,
  trialsOf,
} from './bound.js';
import type { Point } from './evidence.js';

export type Verdict = Pick<
  StandingRow,
  'state' | 'kind' | 'budget' | 'threshold' | 'cases' | 'tasks' | 'misses' | 'lacks'
>;

export interface Applicant {
  tools: string[];
  /** The same for steps that do the very same, in whichever chain. */
  action: string;
  points: Point[];
  before?: Verdict & Pick<StandingRow, 'demotions'>;
  /** Whether the neighbouring version serves this step. */
  vouched?: boolean;
}

interface Certificate {
  /** 1 if the pool has none. */
  threshold: number;
  lacks?: string;
}

/** A step may miss this many times its budget, as long as its pool does not miss more than the budget. */
const OWN_SLACK = 3;
const MOST_DOUBLINGS = 6;

const percent = (share: number): string => `${Number((100 * share).toPrecision(2))}%`;
const misses = (trials: Trial[]): number => trials.filter(({ missed }) => missed).length;

/** Live cases are the doubtful ones, and one audit weighs much: a step is refused only if both counts are against it. */
function ownMisses(trials: Trial[]): number {
  return Math.min(
    missRate(trials) * trials.length,
    trials.reduce((sum, { missed }) => sum + missed, 0),
  );
}

function shaky(trials: Trial[], budget: number, forgiven = 0): boolean {
  return ownMisses(trials) > Math.max(OWN_SLACK * budget * trials.length, forgiven);
}

function heldBy({ before }: Applicant, { kind, budget }: Pool): number | undefined {
  return before?.state === 'promoted' && before.kind === kind && before.budget <= budget ? before.threshold : undefined;
}

/** Up to half of a step's cases may come from the same action in another chain, or be vouched for. */
function casesWanted(applicant: Applicant, all: Applicant[], { kind }: Pool, threshold: number): number {
  const { action, points, before, vouched } = applicant;
  const needed = SETTINGS.ownCases[kind] * 2 ** Math.min(before?.demotions ?? 0, MOST_DOUBLINGS);
  const twins = all.filter((other) => other !== applicant && other.action === action);
  const shared = vouched ? needed : twins.flatMap((twin) => trialsOf(twin.points, threshold)).length;
  const credit = before?.demotions ? 0 : Math.min(shared, Math.floor(needed / 2));
  return needed - trialsOf(points, threshold).length - credit;
}

function certificateOf(pool: Pool, members: Applicant[], strays: Point[]): Certificate {
  const { name, kind, budget } = pool;
  // A step with too few cases to be served says nothing about those that are, for better or worse.
  const serving = members.filter((one) => heldBy(one, pool) || casesWanted(one, members, pool, 0) <= 0);
  const points = [...serving.flatMap((one) => one.points), ...strays].sort((a, b) => a.seq - b.seq);
  const terms: Terms = { budget, level: SETTINGS.confidenceLevel[kind], hopeful: serving.some((one) => one.vouched) };
  // A certificate outlives the evidence that a step's drift took from the pool, until misses speak against it.
  const held = Math.min(...members.map((one) => heldBy(one, pool) ?? 1));
  const stands = (threshold: number): boolean => {
    // A newcomer that is refused for its own misses is not served, so it takes nothing from those that are.
    const refused = serving.filter((one) => !heldBy(one, pool) && shaky(trialsOf(one.points, threshold), budget));
    const unserved = new Set(refused.flatMap((one) => one.points));
    const trials = trialsOf(
      points.filter((point) => !unserved.has(point)),
      threshold,
    );
    // A stricter threshold than the one held takes over only if it has cases to show.
    return threshold === held
      ? misses(trials) < 2 || missRate(trials) <= budget
      : trials.length >= cleanCasesNeeded(terms) && missRate(trials) <= budget;
  };
  const kept = thresholdsFor(budget).findLast((threshold) => threshold >= held && stands(threshold));
  const threshold = Math.min(certifiedThreshold(points, terms) ?? 1, kept ?? 1);
  if (threshold < 1) return { threshold };
  const trials = trialsOf(points, mainThreshold(budget));
  const wanted = cleanCasesNeeded(terms) - trials.length;
  const lacks =
    wanted > 0
      ? `${wanted} more agreeing cases in the ${name} pool`
      : `the ${name} pool missed ${misses(trials)} of ${trials.length}, too many to show ${percent(budget)}`;
  return { threshold, lacks };
}

function verdictAt(
  applicant: Applicant,
  members: Applicant[],
  pool: Pool,
  certificate: Certificate,
  promoted = false,
): Verdict {
  const { points, before } = applicant;
  const { kind, budget } = pool;
  const least = certificate.lacks ? 0 : certificate.threshold;
  const own = trialsOf(points, least);
  const record = { kind, budget, cases: own.length, tasks: countTasks(own), misses: misses(own) };
  const cases = promoted ? 0 : casesWanted(applicant, members, pool, least);
  const tasks = promoted ? 0 : SETTINGS.ownTasks[kind] - record.tasks;
  const lacks = [
    shaky(own, budget, promoted ? 1 : 0) &&
      `the model does something else ${percent(ownMisses(own) / own.length)} of the time`,
    cases > 0 && `${cases} more agreeing cases of its own`,
    tasks > 0 && `${tasks} more agreeing tasks`,
    certificate.lacks,
  ].find((lack) => typeof lack === 'string');
  if (lacks === undefined) return { ...record, state: 'promoted', threshold: certificate.threshold, lacks: null };
  return {
    ...record,
    state: before?.state === 'demoted' ? 'demoted' : 'shadow',
    threshold: before?.threshold ?? 1,
    lacks,
  };
}

/** A step that misses too often at its pool's threshold may still have a whole record at a stricter one. */
function verdictOn(applicant: Applicant, members: Applicant[], pool: Pool, certificate: Certificate): Verdict {
  const verdict = verdictAt(applicant, members, pool, certificate, heldBy(applicant, pool) !== undefined);
  if (!verdict.lacks || !verdict.misses) return verdict;
  const stricter = thresholdsFor(pool.budget).filter((threshold) => threshold > certificate.threshold);
  for (const threshold of stricter.toReversed()) {
    const retried = verdictAt(applicant, members, pool, { threshold });
    if (!retried.lacks) return retried;
  }
  return verdict;
}

/** `applicants` are the steps of all the version's chains, and `strays` the points that belong to none of them. */
export function judge<A extends Applicant>(applicants: A[], strays: Point[], policy: Policy): Map<A, Verdict> {
  const nameOf = ({ tools }: { tools: string[] }): string => poolOf(policy, tools).name;
  const strayed = groupBy(strays, nameOf);
  const verdicts = new Map<A, Verdict>();
  for (const [name, members] of groupBy(applicants, nameOf)) {
    const pool = poolOf(policy, members[0]?.tools ?? []);
    const certificate = certificateOf(pool, members, strayed.get(name) ?? []);
    for (const one of members) verdicts.set(one, verdictOn(one, members, pool, certificate));
  }
  return verdicts;
}
