// Thousands of cases show the same few things, and can share one copy of each.
import { Recent } from '../runtime/core/memo.js';

const MOST_CHARACTERS = 4_000_000;
const ENTRY_SIZE = 100;

/** Gives an earlier value that had the same key, or else this one. So equal keys must mean equal values. */
export function interner<V extends object>(): (key: string, value: V) => V {
  const known = new Recent<V>(MOST_CHARACTERS);
  return (key, value) => known.obtain(key, () => value, key.length + ENTRY_SIZE);
}
