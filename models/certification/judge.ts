// Decides which rules of one version may be served. A rule needs its pool's certificate, and a record of its own.

import { groupBy } from '../../runtime/core/group.js';
import type { Policy } from '../../runtime/core/policy.js';
import { poolOf } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import { countTasks } from '../case.js';
import type { Applicant, JudgedPool, Verdict } from './applicant.js';
import { asPercent, casesWanted, countMisses, missesTooOften, ownMisses, thresholdHeld } from './applicant.js';
import { thresholdsFor, trialsOf } from './bound.js';
import type { Certificate } from './certificate.js';
import { certificateOf } from './certificate.js';
import type { Point } from './evidence.js';

/** What a rule's own trials lack, in words. One that is being served needs no more cases, and is forgiven a first miss. */
function ownLack(applicant: Applicant, threshold: number, judged: JudgedPool, isServed: boolean): string | undefined {
  const { pool, settings } = judged;
  const trials = trialsOf(applicant.points, threshold);
  if (missesTooOften(trials, judged, isServed ? settings.certification.missesToWithdraw - 1 : 0)) {
    return `the model does something else ${asPercent(ownMisses(trials) / trials.length)} of the time`;
  }
  if (isServed) return undefined;
  const cases = casesWanted(applicant, threshold, judged);
  if (cases > 0) return `${cases} more agreeing cases of its own`;
  const tasks = settings.ownTasks[pool.kind] - countTasks(trials);
  return tasks > 0 ? `${tasks} more agreeing tasks` : undefined;
}

function verdictAt(applicant: Applicant, certificate: Certificate, judged: JudgedPool, isServed: boolean): Verdict {
  const { points, before } = applicant;
  const { kind, budget } = judged.pool;
  // Without a certificate there is no threshold, and the record is that of all its points.
  const countedFrom = certificate.lacks ? 0 : certificate.threshold;
  const trials = trialsOf(points, countedFrom);
  const record = { kind, budget, cases: trials.length, tasks: countTasks(trials), misses: countMisses(trials) };
  const lacks = ownLack(applicant, countedFrom, judged, isServed) ?? certificate.lacks;
  if (lacks === undefined) return { ...record, state: 'promoted', threshold: certificate.threshold, lacks: null };
  return {
    ...record,
    state: before?.state === 'demoted' ? 'demoted' : 'shadow',
    threshold: before?.threshold ?? 1,
    lacks,
  };
}

function verdictOn(applicant: Applicant, certificate: Certificate, judged: JudgedPool): Verdict {
  const { pool, settings } = judged;
  const verdict = verdictAt(applicant, certificate, judged, thresholdHeld(applicant, pool) !== undefined);
  if (!verdict.lacks || !verdict.misses) return verdict;
  // A rule that misses too often at its pool's threshold may still have a whole record at a stricter one.
  const stricter = thresholdsFor(pool.budget, settings).filter((threshold) => threshold > certificate.threshold);
  for (const threshold of stricter.toReversed()) {
    const retried = verdictAt(applicant, { threshold }, judged, false);
    if (!retried.lacks) return retried;
  }
  return verdict;
}

/** `applicants` are the rules of all the version's chains, and `unattributed` the points that belong to none of them. */
export function judge<A extends Applicant>(
  applicants: A[],
  unattributed: Point[],
  policy: Policy,
  settings: Settings,
): Map<A, Verdict> {
  const poolName = ({ tools }: { tools: string[] }): string => poolOf(policy, tools).name;
  const unattributedByPool = groupBy(unattributed, poolName);
  const verdicts = new Map<A, Verdict>();
  for (const [name, members] of groupBy(applicants, poolName)) {
    const judged: JudgedPool = { pool: poolOf(policy, members[0]?.tools ?? []), members, settings };
    const certificate = certificateOf(judged, unattributedByPool.get(name) ?? []);
    for (const member of members) verdicts.set(member, verdictOn(member, certificate, judged));
  }
  return verdicts;
}
