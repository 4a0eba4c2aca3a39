// What commands ask about events, apart from listing them.
import { db } from '../builder.js';

import type { Store } from '../store.js';
import type { EventRow } from '../tables.js';

/** The details of all events of one kind, the oldest first. */
export async function eventDetails(store: Store, kind: EventRow['kind']): Promise<string[]> {
  const rows = await db(store).selectFrom('events').select('detail').where('kind', '=', kind).orderBy('seq').execute();
  return rows.map(({ detail }) => detail);
}

/** The different details of the events of one kind, from a time on. */
export async function distinctDetails(store: Store, kind: EventRow['kind'], from: number): Promise<string[]> {
  const rows = await db(store)
    .selectFrom('events')
    .select('detail')
    .distinct()
    .where('kind', '=', kind)
    .where('at', '>=', from)
    .execute();
  return rows.map(({ detail }) => detail);
}
