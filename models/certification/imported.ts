// Says how much of a log's evidence counts in a pool of a live version.

import type { JudgedPool } from './applicant.js';
import { cleanCasesNeeded } from './bound.js';
import { termsOf } from './certificate.js';
import { mainThreshold } from './thresholds.js';
import { sumMisses, sureOnes } from './trials.js';

/**
 * Keeps the logged trials that count. They count only while the pool's live trials are enough, and are within its budget
 * by themselves, because a log must not outweigh them.
 */
export function withConfirmedLogs(judged: JudgedPool): JudgedPool {
  const { pool, members, settings } = judged;
  if (!members.some(({ logged }) => logged?.length)) return judged;
  const all = members.flatMap(({ trials }) => trials);
  const live = sureOnes(all, mainThreshold(pool.budget, settings));
  const isConfirmed =
    live.length >= settings.leastLiveShare * cleanCasesNeeded(termsOf(judged), settings) &&
    sumMisses(live) <= pool.budget * live.length;
  // The log may hold runs that a shim saw too.
  const liveTasks = new Set(all.map(({ task }) => task));
  const confirmed = members.map((member) => ({
    ...member,
    logged: isConfirmed ? member.logged?.filter(({ task }) => !liveTasks.has(task)) : undefined,
  }));
  return { ...judged, members: confirmed };
}
