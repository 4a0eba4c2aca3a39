// How far each of the spool's files has been read.
import { db } from './builder.js';
import { inBatches } from './limits.js';
import type { Store } from './store.js';
import type { Tables } from './tables.js';

/** Gives the number of bytes by file. A file of which nothing was read is left out. */
export async function offsetsOf(store: Store, files: string[]): Promise<Map<string, number>> {
  const offsets = new Map<string, number>();
  for (const batch of inBatches(files)) {
    const rows = await db(store).selectFrom('spool_offsets').selectAll().where('file', 'in', batch).execute();
    for (const { file, bytes } of rows) offsets.set(file, bytes);
  }
  return offsets;
}

export async function setOffsets(store: Store, offsets: Tables['spool_offsets'][]): Promise<void> {
  await db(store)
    .insertInto('spool_offsets')
    .values(offsets)
    .onConflict((conflict) => conflict.column('file').doUpdateSet((row) => ({ bytes: row.ref('excluded.bytes') })))
    .execute();
}

export async function removeOffsets(store: Store, files: string[]): Promise<void> {
  if (files.length) await db(store).deleteFrom('spool_offsets').where('file', 'in', files).execute();
}
