// Copies a whole store into an empty one.
import { sql } from 'kysely';
import type { Store, Tables } from '../store/tables.js';
import { writing } from '../store/write.js';

export class NotEmpty extends Error {}

/** With the widest table, this stays under PostgreSQL's limit on a statement's parameters. */
const ROWS_AT_ONCE = 500;
/** Their rows may be megabytes each. */
const HEAVY: Partial<Record<keyof Tables, number>> = { chains: 10, revisions: 10, texts: 100 };

async function copyTable(from: Store, to: Store, table: keyof Tables): Promise<number> {
  const rowid = sql<number>`rowid`;
  for (let [after, copied] = [0, 0]; ; ) {
    const rows = await from
      .selectFrom(table)
      .selectAll()
      .select(rowid.as('position'))
      .where(rowid, '>', after)
      .orderBy(rowid)
      .limit(HEAVY[table] ?? ROWS_AT_ONCE)
      .execute();
    if (!rows.length) return copied;
    await to
      .insertInto(table)
      .values(rows.map(({ position, ...row }) => row))
      .execute();
    [after, copied] = [rows.at(-1)?.position ?? 0, copied + rows.length];
  }
}

/** `from` is in SQLite. All of it arrives or nothing does. Gives the number of rows in each table. */
export async function copyStore(from: Store, to: Store): Promise<Record<string, number>> {
  const tables = (await from.introspection.getTables()).map(({ name }) => name as keyof Tables);
  return writing(to, async (inside) => {
    for (const table of ['steps', 'versions'] as const)
      if ((await inside.selectFrom(table).select('id').limit(1).execute()).length) throw new NotEmpty();
    const rows: Record<string, number> = {};
    for (const table of tables) {
      // A daemon that has met the empty database has left its salt there, which gives way.
      await inside.deleteFrom(table).execute();
      rows[table] = await copyTable(from, inside, table);
    }
    return rows;
  });
}
