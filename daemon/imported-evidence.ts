// The evidence that a log adds to the pools of a live version.

import { cleanCasesNeeded, mainThreshold, missRate, trialsOf } from '../models/certification/bound.js';
import type { Evidence, Point } from '../models/certification/evidence.js';
import { groupBy } from '../runtime/core/group.js';
import { type Policy, poolOf } from '../runtime/core/policy.js';
import { SETTINGS } from '../runtime/core/settings.js';
import { describedVersions, matches } from './ingest/lend.js';
import type { Store } from './store/tables.js';

/** The share of the cases that a pool needs which must be live, since the log's host and settings are not known. */
const LIVE_SHARE = 0.2;

/** Only while a pool's live points are enough, and within its budget by themselves: a log must not outweigh them. */
export function confirmed(imported: Point[], live: Point[], policy: Policy): Point[] {
  if (!imported.length) return [];
  const nameOf = ({ tools }: Point): string => poolOf(policy, tools).name;
  const confirming = [...groupBy(live, nameOf)].filter(([, points]) => {
    const { kind, budget } = poolOf(policy, points[0]?.tools ?? []);
    const trials = trialsOf(points, mainThreshold(budget));
    const needed = cleanCasesNeeded({ budget, level: SETTINGS.confidenceLevel[kind] });
    return trials.length >= LIVE_SHARE * needed && missRate(trials) <= budget;
  });
  const pools = new Set(confirming.map(([name]) => name));
  // The log may hold runs that a shim saw too.
  const tasks = new Set(live.map(({ task }) => task));
  const steps = new Set(['', ...live.map(({ step }) => step)]);
  return imported.filter((point) => pools.has(nameOf(point)) && steps.has(point.step) && !tasks.has(point.task));
}

/** The points of the version's neighbour, if that is imported and matches it. */
export async function importedPoints(store: Store, version: string, neighbour: string | null): Promise<Point[]> {
  const described = (id: string) => describedVersions(store).where('versions.id', '=', id);
  const lender = await described(neighbour ?? '')
    .where('imported', '=', 1)
    .executeTakeFirst();
  if (!lender || !matches(lender, await described(version).executeTakeFirstOrThrow())) return [];
  const chains = await store.selectFrom('chains').select('evidence').where('version', '=', lender.id).execute();
  return chains.flatMap(({ evidence }) => (evidence ? (JSON.parse(evidence) as Evidence).points : []));
}
