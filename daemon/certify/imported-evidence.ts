// The evidence that a log adds to the pools of a live version.
import { cleanCasesNeeded, mainThreshold, missRate, trialsOf } from '../../models/certification/bound.js';
import type { Point } from '../../models/certification/evidence.js';
import { groupBy } from '../../runtime/core/group.js';
import { type Policy, poolOf } from '../../runtime/core/policy.js';
import { matches } from '../ingest/lend.js';
import type { Settings } from '../settings.js';
import { pointsOfVersion } from '../store/chains.js';
import type { Store } from '../store/store.js';
import type { VersionRow } from '../store/tables.js';
import { describeVersion } from '../store/versions.js';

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

/** Gives the points of the version's neighbour, if that is imported and matches it. */
export async function importedPoints(store: Store, { id, neighbour }: VersionRow): Promise<Point[]> {
  const lender = neighbour ? await describeVersion(store, neighbour) : undefined;
  if (!lender?.imported) return [];
  const borrower = await describeVersion(store, id);
  if (!borrower || !matches(lender, borrower)) return [];
  return [...(await pointsOfVersion(store, lender.id)).values()].flat();
}
