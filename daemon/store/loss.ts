// Notices that a home has lost its store, and tells a damaged store from one that only cannot be opened now.
import { existsSync, statSync } from 'node:fs';
import type { Home } from '../../runtime/shim/home.js';

/** Where a store is. A place without a `lease` belongs to no home. */
export type Place = Pick<Home, 'store' | 'database'> & Partial<Pick<Home, 'lease'>>;

/** The file's content is broken. Any other failure to open a store leaves its data sound. */
export class Damaged extends Error {}

const SQLITE_HEADER_BYTES = 100;

export const meansDamage = (code: string): boolean => /^SQLITE_(NOTADB|CORRUPT)/.test(code);

/** A daemon writes the lease only once it has a store. */
export const hasHadStore = ({ lease }: Place): boolean => lease !== undefined && existsSync(lease);

/** SQLite would take an empty file for a new database, and delete the log beside it. */
export function checkNotEmptied(place: Place): void {
  const size = statSync(place.store, { throwIfNoEntry: false })?.size;
  if (size === undefined || size >= SQLITE_HEADER_BYTES || !hasHadStore(place)) return;
  throw new Damaged(
    `${place.store} cannot be opened: it has shrunk to ${size} bytes, though this home has been in use`,
  );
}
