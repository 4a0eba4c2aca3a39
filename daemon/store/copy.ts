// Copies a whole store into an empty one.
import { sql } from 'kysely';
import { db } from './builder.js';
import { ROWS_AT_ONCE } from './limits.js';
import type { Store } from './store.js';
import type { Tables } from './tables.js';
import { writing } from './transaction.js';

export class NotEmpty extends Error {}

/** The rows of these tables may be megabytes each, so fewer are copied at once. */
const HEAVY: Partial<Record<keyof Tables, number>> = { chains: 10, revisions: 10, texts: 100 };

async function copyTable(from: Store, to: Store, table: keyof Tables): Promise<number> {
  const rowid = sql<number>`rowid`;
  let after = 0;
  let copied = 0;
  for (;;) {
    const rows = await db(from)
      .selectFrom(table)
      .selectAll()
      .select(rowid.as('position'))
      .where(rowid, '>', after)
      .orderBy(rowid)
      .limit(HEAVY[table] ?? ROWS_AT_ONCE)
      .execute();
    const last = rows.at(-1);
    if (!last) return copied;
    await db(to)
      .insertInto(table)
      .values(rows.map(({ position, ...row }) => row))
      .execute();
    after = last.position;
    copied += rows.length;
  }
}

/** `from` is in SQLite. All of it arrives or nothing does. Gives the number of rows in each table. */
export async function copyStore(from: Store, to: Store): Promise<Record<string, number>> {
  const tables = (await db(from).introspection.getTables()).map(({ name }) => name as keyof Tables);
  return writing(to, async (inside) => {
    for (const table of ['steps', 'versions'] as const) {
      if (await db(inside).selectFrom(table).select('id').limit(1).executeTakeFirst()) throw new NotEmpty();
    }
    const rows: Record<string, number> = {};
    for (const table of tables) {
      // A daemon that has met the empty database has left its salt there, which gives way.
      await db(inside).deleteFrom(table).execute();
      rows[table] = await copyTable(from, inside, table);
    }
    return rows;
  });
}
