// Moves the spool into the store. A file's records and its new offset are written in one transaction, so each step is
// taken in exactly once.
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { SETTINGS } from '../../runtime/core/settings.js';
import type { SpoolRecord } from '../../runtime/shim/records.js';
import { announce } from '../publish.js';
import type { Store } from '../store/tables.js';
import { addEvent, inBatches, writing } from '../store/write.js';
import { storeRecords } from './records.js';
import { readSegment, segmentsIn } from './segments.js';

const [BYTES_AT_ONCE, FILES_AT_ONCE] = [2 ** 20, 200];

/** How far each of these files has been read. */
export async function offsetsOf(store: Store, files: string[]): Promise<Map<string, number>> {
  const offsets = new Map<string, number>();
  for (const batch of inBatches(files)) {
    const rows = await store.selectFrom('spool_offsets').selectAll().where('file', 'in', batch).execute();
    for (const { file, bytes } of rows) offsets.set(file, bytes);
  }
  return offsets;
}

interface News {
  file: string;
  from: number;
  to: number;
  records: SpoolRecord[];
  /** Lines that cannot be read. */
  lost: number;
  closed: boolean;
}

function newsIn(folder: string, file: string, from: number): News | undefined {
  const path = join(folder, file);
  // Decided before the reading, which then holds all that the file will ever hold.
  const { size, mtimeMs } = statSync(path);
  const closed = Date.now() - Math.max(mtimeMs, Number.parseInt(file, 10)) > 2 * SETTINGS.segmentMs;
  if (size === from && !closed) return undefined;
  const { records, unreadable, bytes, torn } = readSegment(path, from);
  return { file, from, to: closed ? size : bytes, records, lost: unreadable + Number(closed && torn), closed };
}

async function storeNews(store: Store, batch: News[]): Promise<void> {
  const read = batch.filter(({ from, to }) => to !== from);
  if (!read.length) return;
  await writing(store, async (inside) => {
    const changed = await storeRecords(
      inside,
      read.flatMap(({ records }) => records),
    );
    for (const { lost, file } of read)
      if (lost) await addEvent(inside, { kind: 'unreadable-spool', detail: `${lost} lines of ${file}` });
    await inside
      .insertInto('spool_offsets')
      .values(read.map(({ file, to }) => ({ file, bytes: to })))
      .onConflict((conflict) => conflict.column('file').doUpdateSet((row) => ({ bytes: row.ref('excluded.bytes') })))
      .execute();
    if (changed) await announce(inside);
  });
}

/** Small files go together: in a fleet, every transaction waits its turn. */
function* batchesIn(
  folder: string,
  files: string[],
  offsets: Map<string, number>,
  report: (error: Error) => void,
): Generator<News[]> {
  let [batch, bytes]: [News[], number] = [[], 0];
  for (const file of files) {
    try {
      const news = newsIn(folder, file, offsets.get(file) ?? 0);
      if (news) batch.push(news);
      bytes += news ? news.to - news.from : 0;
    } catch (error) {
      report(error as Error);
    }
    if (bytes < BYTES_AT_ONCE && batch.length < FILES_AT_ONCE) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  yield batch;
}

/**
 * Gives the number of records that it took in. A file that fails is reported, and holds up no other. But if the store
 * took none of them, it throws: audits may then be going unchecked.
 */
export async function ingest(store: Store, folder: string, report: (error: Error) => void): Promise<number> {
  const files = segmentsIn(folder);
  let taken = 0;
  let failure: Error | undefined;
  const take = async (batch: News[]): Promise<void> => {
    try {
      await storeNews(store, batch);
    } catch (error) {
      // The commit may have gone through though its answer was lost, so the offsets are read again.
      const offsets = await offsetsOf(
        store,
        batch.map(({ file }) => file),
      );
      const left = batch.filter(({ file, from }) => (offsets.get(file) ?? 0) === from);
      if (batch.length === 1) failure = error as Error;
      else for (const news of left) await take([news]);
      return;
    }
    taken += batch.reduce((sum, { records }) => sum + records.length, 0);
    const done = batch.flatMap(({ file, closed }) => (closed ? file : []));
    for (const file of done) rmSync(join(folder, file), { force: true });
    if (done.length) await store.deleteFrom('spool_offsets').where('file', 'in', done).execute();
    await nextTurn();
  };
  for (const batch of batchesIn(folder, files, await offsetsOf(store, files), report)) await take(batch);
  if (failure && !taken) throw failure;
  if (failure) report(failure);
  return taken;
}
