// Writes that several parts of the daemon make.
import { randomBytes } from 'node:crypto';
import type { EventRow, Store } from './tables.js';

const ROWS_AT_ONCE = 500;

/** A statement takes a limited number of parameters. */
export function* inBatches<T>(rows: T[]): Generator<T[]> {
  for (let start = 0; start < rows.length; start += ROWS_AT_ONCE) yield rows.slice(start, start + ROWS_AT_ONCE);
}

export async function addEvent(
  store: Store,
  event: Pick<EventRow, 'kind' | 'detail'> & Partial<EventRow>,
): Promise<void> {
  const row = { id: randomBytes(10).toString('hex'), at: Date.now(), chain: null, step: null, ...event };
  await store.insertInto('events').values(row).execute();
}

export async function setMeta(store: Store, key: string, value: string): Promise<void> {
  await store
    .insertInto('meta')
    .values({ key, value })
    .onConflict((conflict) => conflict.column('key').doUpdateSet({ value }))
    .execute();
}
