// Writes that several parts of the daemon make.
import { randomBytes } from 'node:crypto';
import { digest } from '../../runtime/core/json.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { endIfSilentFor, isPostgres } from './postgres.js';
import type { EventRow, Store } from './tables.js';

const ROWS_AT_ONCE = 500;
const LONGEST_NAME = 500;

/** A statement takes a limited number of parameters. */
export function* inBatches<T>(rows: T[]): Generator<T[]> {
  for (let start = 0; start < rows.length; start += ROWS_AT_ONCE) yield rows.slice(start, start + ROWS_AT_ONCE);
}

/** An index entry has a limited size, and names and ids come from outside. A long one stays distinct. */
export function indexable(name: string): string {
  return name.length > LONGEST_NAME ? `${[...name].slice(0, LONGEST_NAME / 4).join('')}…${digest(name)}` : name;
}

export async function getMeta(store: Store, key: string): Promise<string | undefined> {
  return (await store.selectFrom('meta').select('value').where('key', '=', key).executeTakeFirst())?.value;
}

export async function setMeta(store: Store, key: string, value: string): Promise<void> {
  await store
    .insertInto('meta')
    .values({ key, value })
    .onConflict((conflict) => conflict.column('key').doUpdateSet({ value }))
    .execute();
}

/**
 * A transaction that has the store to itself among writers, be they daemons or commands. Its first statement writes one
 * row that they all share, which takes SQLite's write lock, and on PostgreSQL that row's.
 */
export function writing<T>(store: Store, work: (inside: Store) => Promise<T>, row = 'writer'): Promise<T> {
  return store.transaction().execute(async (inside) => {
    if (isPostgres(store)) await endIfSilentFor(inside, SETTINGS.stalledWriterMs);
    await setMeta(inside, row, '');
    return work(inside);
  });
}

/** A transaction in which all queries see the store as it was at one moment. */
export function reading<T>(store: Store, work: (inside: Store) => Promise<T>): Promise<T> {
  const transaction = store.transaction();
  return (isPostgres(store) ? transaction.setIsolationLevel('repeatable read') : transaction).execute(work);
}

/** The number of the newest step or event. It never falls, even if that row is removed. */
export async function lastSeq(store: Store): Promise<number> {
  return Number((await getMeta(store, 'seq')) ?? 0);
}

/** Takes so many numbers, and gives the one before the first. Only within `writing`. */
export async function takeSeqs(store: Store, count: number): Promise<number> {
  const last = await lastSeq(store);
  await setMeta(store, 'seq', String(last + count));
  return last;
}

/** Only within `writing`. */
export async function addEvent(
  store: Store,
  event: Pick<EventRow, 'kind' | 'detail'> & Partial<EventRow>,
): Promise<void> {
  const row = { id: randomBytes(10).toString('hex'), seq: (await takeSeqs(store, 1)) + 1, at: Date.now(), ...event };
  await store.insertInto('events').values(row).execute();
}
