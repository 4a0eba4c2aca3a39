// What commands ask about events, apart from listing them.
import type { EventRow, Store } from '../tables.js';

/** The details of all events of one kind, the oldest first. */
export async function eventDetails(store: Store, kind: EventRow['kind']): Promise<string[]> {
  const rows = await store.selectFrom('events').select('detail').where('kind', '=', kind).orderBy('seq').execute();
  return rows.map(({ detail }) => detail);
}

/** The different details of the events of one kind, from a time on. */
export async function distinctDetails(store: Store, kind: EventRow['kind'], from: number): Promise<string[]> {
  const rows = await store
    .selectFrom('events')
    .select('detail')
    .distinct()
    .where('kind', '=', kind)
    .where('at', '>=', from)
    .execute();
  return rows.map(({ detail }) => detail);
}

export async function hasAnyEvent(store: Store, ids: string[]): Promise<boolean> {
  return (await store.selectFrom('events').select('id').where('id', 'in', ids).executeTakeFirst()) !== undefined;
}
