// Moves the spool into the store. A file's records and its new offset are written in one transaction, so each step is
// taken in exactly once.
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { SETTINGS } from '../../runtime/settings.js';
import { announce } from '../publish.js';
import type { Store } from '../store/tables.js';
import { addEvent, inBatches, writing } from '../store/write.js';
import { storeRecords } from './records.js';
import { NewerSpool, readSegment, segmentsIn } from './segments.js';

/** How far each of these files has been read. */
export async function offsetsOf(store: Store, files: string[]): Promise<Map<string, number>> {
  const offsets = new Map<string, number>();
  for (const batch of inBatches(files)) {
    const rows = await store.selectFrom('spool_offsets').selectAll().where('file', 'in', batch).execute();
    for (const { file, bytes } of rows) offsets.set(file, bytes);
  }
  return offsets;
}

/** Gives the number of records that it took in. */
async function takeIn(store: Store, folder: string, file: string, from: number): Promise<number> {
  const path = join(folder, file);
  // Decided before the reading, which then holds all that the file will ever hold.
  const { size, mtimeMs } = statSync(path);
  const closed = Date.now() - Math.max(mtimeMs, Number.parseInt(file, 10)) > 2 * SETTINGS.segmentMs;
  if (size === from && !closed) return 0;
  const { records, unreadable, bytes, torn } = readSegment(path, from);
  const lost = unreadable + Number(closed && torn);
  const offset = { file, bytes: closed ? size : bytes };
  if (offset.bytes !== from) {
    await writing(store, async (inside) => {
      await storeRecords(inside, records);
      if (lost) await addEvent(inside, { kind: 'unreadable-spool', detail: `${lost} lines of ${file}` });
      await inside
        .insertInto('spool_offsets')
        .values(offset)
        .onConflict((row) => row.column('file').doUpdateSet(offset))
        .execute();
      if (records.length) await announce(inside);
    });
  }
  if (closed) {
    rmSync(path);
    await store.deleteFrom('spool_offsets').where('file', '=', file).execute();
  }
  return records.length;
}

/**
 * Gives the number of records that it took in. A file that fails is reported, and holds up no other. But if all that
 * had news failed, it throws: audits may then be going unchecked.
 */
export async function ingest(store: Store, folder: string, report: (error: Error) => void): Promise<number> {
  const files = segmentsIn(folder);
  const offsets = await offsetsOf(store, files);
  let taken = 0;
  let failure: Error | undefined;
  for (const file of files) {
    try {
      taken += await takeIn(store, folder, file, offsets.get(file) ?? 0);
    } catch (error) {
      if (failure || error instanceof NewerSpool) report(error as Error);
      else failure = error as Error;
    }
  }
  if (failure && !taken) throw failure;
  if (failure) report(failure);
  return taken;
}
