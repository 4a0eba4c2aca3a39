// Moves the spool into the store. A file's records and its new offset are written in one transaction, so each step is
// taken in exactly once.
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { SETTINGS } from '../../runtime/settings.js';
import { announce } from '../publish.js';
import type { Store } from '../store/tables.js';
import { addEvent, inBatches, writing } from '../store/write.js';
import { storeRecords } from './records.js';
import { readSegment, segmentsIn } from './segments.js';

/** How far each of these files has been read. */
export async function offsetsOf(store: Store, files: string[]): Promise<Map<string, number>> {
  const offsets = new Map<string, number>();
  for (const batch of inBatches(files)) {
    const rows = await store.selectFrom('spool_offsets').selectAll().where('file', 'in', batch).execute();
    for (const { file, bytes } of rows) offsets.set(file, bytes);
  }
  return offsets;
}

/** Gives the number of records that it took in. A file that cannot be read is reported, and holds up no other. */
export async function ingest(store: Store, folder: string, report: (error: Error) => void): Promise<number> {
  const files = segmentsIn(folder);
  const offsets = await offsetsOf(store, files);
  let taken = 0;
  for (const file of files) {
    const path = join(folder, file);
    const from = offsets.get(file) ?? 0;
    try {
      // Decided before the reading, which then holds all that the file will ever hold.
      const { size, mtimeMs } = statSync(path);
      const closed = Date.now() - Math.max(mtimeMs, Number.parseInt(file, 10)) > 2 * SETTINGS.segmentMs;
      if (size === from && !closed) continue;
      const { records, unreadable, bytes, torn } = readSegment(path, from);
      const lost = unreadable + Number(closed && torn);
      await writing(store, async (inside) => {
        await storeRecords(inside, records);
        if (lost) await addEvent(inside, { kind: 'unreadable-spool', detail: `${lost} lines of ${file}` });
        const offset = { file, bytes: closed ? size : bytes };
        await inside
          .insertInto('spool_offsets')
          .values(offset)
          .onConflict((row) => row.column('file').doUpdateSet(offset))
          .execute();
        if (records.length) await announce(inside);
      });
      taken += records.length;
      if (!closed) continue;
      rmSync(path);
      await store.deleteFrom('spool_offsets').where('file', '=', file).execute();
    } catch (error) {
      report(error as Error);
    }
  }
  return taken;
}
