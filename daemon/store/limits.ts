// Keeps statements and index entries within what both databases take.
import { nativeDigest } from '../../runtime/shim/system.js';

/** With the widest table, this stays under both databases' limits on a statement's parameters. */
export const ROWS_AT_ONCE = 500;
const LONGEST_NAME = 500;

export function* inBatches<T>(rows: T[]): Generator<T[]> {
  for (let start = 0; start < rows.length; start += ROWS_AT_ONCE) yield rows.slice(start, start + ROWS_AT_ONCE);
}

/** An index entry has a limited size, and names and ids come from outside. A long name stays distinct. */
export function indexable(name: string): string {
  return name.length > LONGEST_NAME ? `${[...name].slice(0, LONGEST_NAME / 4).join('')}…${nativeDigest(name)}` : name;
}
