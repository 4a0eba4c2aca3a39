// Says how much of a log's evidence counts in the pools of a live version.

import { groupBy } from '../../runtime/core/group.js';
import type { Policy } from '../../runtime/core/policy.js';
import { poolOf } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import { cleanCasesNeeded, mainThreshold, missRate, trialsOf } from './bound.js';
import type { Point } from './evidence.js';

/**
 * Gives the imported points that count. They count in a pool only while its live points are enough, and are within its
 * budget by themselves, because a log must not outweigh them.
 */
export function confirmed(imported: Point[], live: Point[], policy: Policy, settings: Settings): Point[] {
  if (!imported.length) return [];
  const poolName = ({ tools }: Point): string => poolOf(policy, tools).name;
  const pools = new Set<string>();
  for (const [name, points] of groupBy(live, poolName)) {
    const { kind, budget } = poolOf(policy, points[0]?.tools ?? []);
    const trials = trialsOf(points, mainThreshold(budget, settings));
    const needed = cleanCasesNeeded({ budget, level: settings.confidenceLevel[kind] }, settings);
    if (trials.length >= settings.leastLiveShare * needed && missRate(trials) <= budget) pools.add(name);
  }
  // The log may hold runs that a shim saw too.
  const liveTasks = new Set(live.map(({ task }) => task));
  const liveRules = new Set(['', ...live.map((point) => point.step)]);
  return imported.filter(
    (point) => pools.has(poolName(point)) && liveRules.has(point.step) && !liveTasks.has(point.task),
  );
}
