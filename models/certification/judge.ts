// Decides which rules of one version may be served, and says of each of the others what it lacks.

import { groupBy } from '../../runtime/core/group.js';
import type { Policy, Pool } from '../../runtime/core/policy.js';
import { mayServe, poolOf } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import { countTasks } from '../case.js';
import type { Applicant, JudgedPool, Verdict } from './applicant.js';
import { asPercent, missesTooOften, recordOf, tooShort } from './applicant.js';
import { cleanCasesNeeded } from './bound.js';
import { certificateOf, termsOf } from './certificate.js';
import { withConfirmedLogs } from './imported.js';
import { mainThreshold } from './thresholds.js';
import { countMisses, sumMisses, sureOnes } from './trials.js';

/**
 * A rule that may not be served is certified apart, with those that are barred for the same reason. So its record dilutes
 * no other's misses, and it can be served as soon as it is allowed.
 */
function poolFor({ tools, barred }: Applicant, policy: Policy): Pool {
  const pool = poolOf(policy, tools);
  const apart = [...tools.filter((tool) => !mayServe(policy, tool)), ...(barred ? [barred] : [])];
  return apart.length ? { ...pool, name: `${pool.name} (${apart.join(', ')})` } : pool;
}

export function poolsOf(applicants: Applicant[], policy: Policy, settings: Settings): JudgedPool[] {
  const byName = groupBy(applicants, (applicant) => poolFor(applicant, policy).name);
  return Array.from(byName.values(), (members) => ({
    pool: poolFor(members[0] as Applicant, policy),
    members,
    settings,
  }));
}

function whatIsLacking(applicant: Applicant, served: boolean, judged: JudgedPool): string {
  const { pool, members, settings } = judged;
  const record = recordOf(applicant, judged);
  if (missesTooOften(record, judged)) {
    return `the model does something else ${asPercent(sumMisses(record) / record.length)} of the time`;
  }
  const main = mainThreshold(pool.budget, settings);
  const short = tooShort(applicant, 0, judged) ?? tooShort(applicant, main, judged);
  if (short) return short;

  const counted = served ? [applicant] : members.filter((member) => !tooShort(member, main, judged));
  const trials = counted.flatMap((member) => sureOnes(recordOf(member, judged), main));
  const wanted = cleanCasesNeeded(termsOf(judged), settings) - trials.length;
  if (wanted > 0) return `${served ? 'up to ' : ''}${wanted} more agreeing cases in the ${pool.name} pool`;
  const misses = countMisses(trials);
  if (!misses) return `more agreeing cases of the rules that have most of the ${pool.name} pool's traffic`;
  return `the ${pool.name} pool missed ${misses} of ${trials.length}, too many to show ${asPercent(pool.budget)}`;
}

/** `applicants` are the rules of all the version's chains. The verdicts are in the same order. */
export function judge(applicants: Applicant[], policy: Policy, settings: Settings): Verdict[] {
  const verdicts = new Map<Applicant, Verdict>();
  for (const { pool, members: given } of poolsOf(applicants, policy, settings)) {
    const judged = withConfirmedLogs({ pool, members: given, settings });
    const certificate = certificateOf(judged);
    for (const [index, member] of judged.members.entries()) {
      const { before } = member;
      const threshold = certificate.get(member);
      const trials = sureOnes(member.trials, threshold ?? 0);
      const standing: Pick<Verdict, 'state' | 'threshold' | 'lacks'> =
        threshold === undefined
          ? {
              state: before?.state === 'demoted' ? 'demoted' : 'shadow',
              threshold: before?.threshold ?? 1,
              lacks: whatIsLacking(member, certificate.size > 0, judged),
            }
          : { state: 'promoted', threshold, lacks: null };
      const record = { cases: trials.length, tasks: countTasks(trials), misses: countMisses(trials) };
      verdicts.set(given[index] as Applicant, { kind: pool.kind, budget: pool.budget, ...record, ...standing });
    }
  }
  return applicants.map((applicant) => verdicts.get(applicant) as Verdict);
}
