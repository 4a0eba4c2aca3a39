import type { Point } from '../../models/certification/evidence.js';
import { matches } from '../ingest/lend.js';
import { pointsOfVersion } from '../store/chains.js';
import type { Store } from '../store/store.js';
import type { VersionRow } from '../store/tables.js';
import { describeVersion } from '../store/versions.js';

/** Gives the points of the version's neighbour, if that is imported and matches it. */
export async function importedPoints(store: Store, { id, neighbour }: VersionRow): Promise<Point[]> {
  const lender = neighbour ? await describeVersion(store, neighbour) : undefined;
  if (!lender?.imported) return [];
  const borrower = await describeVersion(store, id);
  if (!borrower || !matches(lender, borrower)) return [];
  return [...(await pointsOfVersion(store, lender.id)).values()].flat();
}
