// Moves the spool into the store. A file's records and its new offset are written in one transaction, so each step is
// taken in exactly once.
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { SpoolRecord, StepRecord } from '../../runtime/home/records.js';
import { digest } from '../../runtime/json.js';
import { SETTINGS } from '../../runtime/settings.js';
import { loadTexts } from '../store/cases.js';
import type { StepRow, Store } from '../store/tables.js';
import { addEvent, inBatches } from '../store/write.js';
import { Watch } from '../watch.js';
import { readSegment } from './segments.js';
import { Versions } from './versions.js';

const SEGMENT_NAME = /^(\d+)-\w+\.jsonl$/;

function rowOf(record: StepRecord, seq: number, version: string | undefined): StepRow {
  const { id, at, run, scope, outcome, weight, ms, asked, turn, usage } = record;
  const chain = version && asked ? digest(`${version} ${asked.anchor}`, 8) : null;
  return {
    ...{ id, seq, at, run, scope, outcome, weight, ms, chain },
    agent: record.agent ?? null,
    version: version ?? null,
    task: asked?.task ?? null,
    prompt: asked?.prompt ?? null,
    history: asked?.history ?? null,
    reason: record.reason ?? null,
    detail: record.detail ?? null,
    deopt: Number(record.deopt),
    // The shim may have tried another version's chain: it learns the snapshot only from the answer.
    ...(record.chain === chain
      ? { revision: record.revision ?? null, step: record.step ?? null, confidence: record.confidence ?? null }
      : { revision: null, step: null, confidence: null }),
    agreed: record.agreed === undefined ? null : Number(record.agreed),
    retired: Number(outcome === 'served' || !weight || !turn),
    turn: turn ? JSON.stringify(turn) : null,
    // A log may hold calls that a shim saw too, and a result must find the step that the shim recorded.
    first_call: outcome === 'imported' ? null : (turn?.calls[0]?.id ?? null),
    failed: null,
    response_id: record.responseId ?? null,
    input_tokens: usage?.input ?? null,
    cached_tokens: usage?.cached ?? null,
    output_tokens: usage?.output ?? null,
  };
}

async function storeContent(store: Store, records: SpoolRecord[]): Promise<void> {
  const texts = records.flatMap((record) => (record.type === 'text' ? [{ hash: record.hash, text: record.text }] : []));
  const messages = records.flatMap((record) =>
    record.type === 'message'
      ? [{ hash: record.hash, parent: record.parent, message: JSON.stringify(record.message) }]
      : [],
  );
  for (const rows of inBatches(texts))
    await store
      .insertInto('texts')
      .values(rows)
      .onConflict((row) => row.doNothing())
      .execute();
  for (const rows of inBatches(messages))
    await store
      .insertInto('messages')
      .values(rows)
      .onConflict((row) => row.doNothing())
      .execute();
}

async function countCases(store: Store, id: string, version: string, anchor: string, cases: number): Promise<void> {
  await store
    .insertInto('chains')
    .values({
      id,
      version,
      anchor,
      cases,
      state: 'shadow',
      compiled_cases: 0,
      compiled_at: 0,
      epoch: 0,
      failures: 0,
      revision: 0,
      borrowed: 0,
    })
    .onConflict((conflict) => conflict.column('id').doUpdateSet((row) => ({ cases: row('chains.cases', '+', cases) })))
    .execute();
}

async function markStateful(store: Store, scope: string, ids: string[]): Promise<void> {
  const versions = store
    .selectFrom('steps')
    .select('version')
    .where((row) => row.or([row('id', 'in', ids), row('response_id', 'in', ids)]));
  await store
    .updateTable('versions')
    .set({ stateful: 1 })
    .where('id', 'in', versions)
    .where('scope', '=', scope)
    .execute();
}

export async function storeRecords(store: Store, records: SpoolRecord[]): Promise<void> {
  await storeContent(store, records);
  const prompts = await loadTexts(
    store,
    records.flatMap((record) => (record.type === 'step' && record.asked ? [record.asked.prompt] : [])),
  );
  const [versions, watch] = [new Versions(store), new Watch(store)];
  const last = await store
    .selectFrom('steps')
    .select((row) => row.fn.max('seq').as('seq'))
    .executeTakeFirst();
  let seq = last?.seq ?? 0;
  for (const record of records) {
    if (record.type === 'dropped')
      await addEvent(store, { kind: 'dropped', at: record.at, detail: `${record.steps} steps` });
    if (record.type === 'stateful') await markStateful(store, record.scope, record.ids);
    if (record.type === 'bad') await watch.badRun(record, seq);
    if (record.type !== 'step') continue;
    const { asked } = record;
    const prompt = asked && prompts.get(asked.prompt);
    const version = asked && prompt !== undefined ? await versions.of(record, asked, prompt) : undefined;
    const row = { ...rowOf(record, ++seq, version?.id), agent: version?.agent ?? record.agent ?? null };
    const { numInsertedOrUpdatedRows } = await store
      .insertInto('steps')
      .values(row)
      .onConflict((step) => step.doNothing())
      .executeTakeFirst();
    if (!numInsertedOrUpdatedRows || !version || !asked || !row.chain) continue;
    if (!row.retired) await countCases(store, row.chain, version.id, asked.anchor, 1);
    if (!version.imported) await watch.step(row, asked.previous);
  }
  await versions.save();
  await versions.lend();
}

/** Gives the number of records that it took in. A file that cannot be read is reported, and holds up no other. */
export async function ingest(store: Store, folder: string, report: (error: Error) => void): Promise<number> {
  const offsets = new Map(
    (await store.selectFrom('spool_offsets').selectAll().execute()).map(({ file, bytes }) => [file, bytes]),
  );
  let taken = 0;
  for (const file of readdirSync(folder)
    .filter((name) => SEGMENT_NAME.test(name))
    .sort()) {
    const path = join(folder, file);
    const from = offsets.get(file) ?? 0;
    try {
      // Decided before the reading, which then holds all that the file will ever hold.
      const { size, mtimeMs } = statSync(path);
      const closed = Date.now() - Math.max(mtimeMs, Number.parseInt(file, 10)) > 2 * SETTINGS.segmentMs;
      if (size === from && !closed) continue;
      const { records, unreadable, bytes, torn } = readSegment(path, from);
      const lost = unreadable + Number(closed && torn);
      await store.transaction().execute(async (inside) => {
        await storeRecords(inside, records);
        if (lost) await addEvent(inside, { kind: 'unreadable-spool', detail: `${lost} lines of ${file}` });
        const offset = { file, bytes: closed ? size : bytes };
        await inside
          .insertInto('spool_offsets')
          .values(offset)
          .onConflict((row) => row.column('file').doUpdateSet(offset))
          .execute();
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
