// What commands ask about events, apart from listing them.
import { db } from '../builder.js';

import type { Store } from '../store.js';
import type { EventRow } from '../tables.js';

/** The details of all events of one kind, the oldest first. */
export async function eventDetails(store: Store, kind: EventRow['kind']): Promise<string[]> {
  const rows = await db(store).selectFrom('events').select('detail').where('kind', '=', kind).orderBy('seq').execute();
  return rows.map(({ detail }) => detail);
}

export async function lastEventAt(store: Store, kind: EventRow['kind']): Promise<number | undefined> {
  const ofKind = db(store).selectFrom('events').select('at').where('kind', '=', kind);
  return (await ofKind.orderBy('seq', 'desc').limit(1).executeTakeFirst())?.at;
}

/** The events of some kinds that were stored after the one numbered `after`, and happened from a time on. */
export function eventsAfter(store: Store, kinds: EventRow['kind'][], after: number, from: number) {
  return db(store)
    .selectFrom('events')
    .select(['seq', 'kind', 'detail'])
    .where('kind', 'in', kinds)
    .where('seq', '>', after)
    .where('at', '>=', from)
    .orderBy('seq')
    .execute();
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
