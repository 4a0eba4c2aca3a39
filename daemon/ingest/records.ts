// Stores spool records, many rows to a statement.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { groupBy } from '../../runtime/core/group.js';
import type { Setup } from '../../runtime/core/guard/trace.js';
import { digest } from '../../runtime/core/json.js';
import type { SpoolRecord, StepRecord } from '../../runtime/shim/records.js';
import { loadTexts } from '../store/cases.js';
import type { StepRow, Store, VersionRow } from '../store/tables.js';
import { addTallies, tallyOf } from '../store/tallies.js';
import { addEvent, inBatches, indexable, takeSeqs } from '../store/write.js';
import { Watch } from '../watch.js';
import { Versions } from './versions.js';

interface Arrival {
  record: StepRecord;
  row: StepRow;
  setup?: Setup;
}

const NEW_CHAIN = {
  state: 'shadow',
  ...{ compiled_cases: 0, compiled_at: 0, epoch: 0, failures: 0 },
  ...{ revision: 0, revisions: 0, borrowed: 0, disabled: 0 },
} as const;

const MOST_TOKENS = 2 ** 31;

/** A provider may send anything for a count. */
const counted = (tokens = -1): number | null => (tokens >= 0 && tokens < MOST_TOKENS ? Math.round(tokens) : null);

function withShortNames(record: SpoolRecord): SpoolRecord {
  if (record.type === 'stateful') return { ...record, scope: indexable(record.scope), ids: record.ids.map(indexable) };
  if (record.type === 'bad')
    return { ...record, run: indexable(record.run), scope: record.scope && indexable(record.scope) };
  if (record.type !== 'step') return record;
  const { run, scope, responseId } = record;
  return { ...record, run: indexable(run), scope: indexable(scope), responseId: responseId && indexable(responseId) };
}

function rowOf(record: StepRecord, seq: number, version: Pick<VersionRow, 'id' | 'agent'> | undefined): StepRow {
  const { id, at, run, scope, outcome, weight, ms, asked, turn, usage } = record;
  const call = turn?.calls[0];
  const chain = version && asked ? digest(`${version.id} ${asked.anchor}`, 8) : null;
  // The shim may have tried another version's chain: it learns the snapshot only from the answer.
  const tried: Partial<StepRecord> = record.chain === chain ? record : {};
  const { revision = null, step = null, confidence = null, threshold = null } = tried;
  return {
    ...{ id, seq, at, run, scope, outcome, weight, ms, chain, revision, step, confidence, threshold },
    agent: version?.agent ?? record.agent ?? null,
    version: version?.id ?? null,
    task: asked?.task ?? null,
    prompt: asked?.prompt ?? null,
    history: asked?.history ?? null,
    reason: record.reason ?? null,
    detail: record.detail ?? null,
    deopt: Number(record.deopt),
    kind: record.kind ?? null,
    budget: record.budget ?? null,
    agreed: record.agreed === undefined ? null : Number(record.agreed),
    retired: Number(outcome === 'served' || !weight || !turn),
    turn: turn ? JSON.stringify(turn) : null,
    // A log may hold calls that a shim saw too, and a result must find the step that the shim recorded.
    first_call: outcome === 'imported' || !call ? null : indexable(call.id),
    failed: null,
    response_id: record.responseId ?? null,
    input_tokens: counted(usage?.input),
    cached_tokens: counted(usage?.cached),
    written_tokens: counted(usage?.written),
    output_tokens: counted(usage?.output),
  };
}

async function storeContent(store: Store, records: SpoolRecord[]): Promise<void> {
  const seen_at = Date.now();
  const content = [...new Map(records.flatMap((one) => ('hash' in one ? [[one.type + one.hash, one]] : []))).values()];
  const texts = content.flatMap(({ hash, ...one }) => ('text' in one ? [{ hash, seen_at, text: one.text }] : []));
  const messages = content.flatMap(({ hash, ...one }) =>
    'message' in one ? [{ hash, seen_at, parent: one.parent, message: JSON.stringify(one.message) }] : [],
  );
  for (const [table, all] of [['texts', texts] as const, ['messages', messages] as const]) {
    for (const rows of inBatches<(typeof all)[number]>(all)) {
      await store
        .insertInto(table)
        .values(rows)
        .onConflict((row) => row.column('hash').doUpdateSet({ seen_at }))
        .execute();
    }
  }
}

async function countCases(store: Store, arrivals: Arrival[]): Promise<void> {
  const cases = arrivals.filter(({ row }) => row.chain && !row.retired);
  const chains = [...groupBy(cases, ({ row }) => row.chain ?? '')].map(([id, its]) => {
    const { row, record } = its[0] as Arrival;
    const place = { version: row.version ?? '', anchor: record.asked?.anchor ?? '', first_seq: row.seq };
    return { id, cases: its.length, ...place, ...NEW_CHAIN };
  });
  if (!chains.length) return;
  await store
    .insertInto('chains')
    .values(chains)
    .onConflict((conflict) =>
      conflict.column('id').doUpdateSet((row) => ({ cases: row('chains.cases', '+', row.ref('excluded.cases')) })),
    )
    .execute();
}

/** A step that is stored already is counted nowhere again. */
async function storeSteps(store: Store, watch: Watch, arrivals: Arrival[]): Promise<void> {
  for (const batch of inBatches(arrivals)) {
    const added = await store
      .insertInto('steps')
      .values(batch.map(({ row }) => row))
      .onConflict((step) => step.doNothing())
      .returning('seq')
      .execute();
    const seqs = new Set(added.map(({ seq }) => seq));
    const fresh = batch.filter(({ row }) => seqs.has(row.seq));
    await countCases(store, fresh);
    const seen = fresh.filter(({ row }) => row.outcome !== 'imported');
    await addTallies(
      store,
      seen.map(({ row, setup, record: { snapshot, asked } }) => [
        row.at,
        tallyOf(row, { model: snapshot || setup?.model || null, host: setup?.host ?? null }, asked),
      ]),
    );
    await watch.steps(
      seen.flatMap(({ row, record }) => (row.chain ? [{ ...row, previous: record.asked?.previous }] : [])),
    );
    // SQLite works on this thread, and shims may be waiting for embeddings.
    if (arrivals.length > batch.length) await nextTurn();
  }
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

/** Only within `writing`. Gives whether the catalog may have changed. */
export async function storeRecords(store: Store, read: SpoolRecord[]): Promise<boolean> {
  const records = read.map(withShortNames);
  await storeContent(store, records);
  const steps = records.filter((record) => record.type === 'step');
  const asks = steps.flatMap(({ asked }) => asked ?? []);
  const textsOf = (part: 'prompt' | 'setup') =>
    loadTexts(
      store,
      asks.map((asked) => asked[part]),
    );
  const prompts = await textsOf('prompt');
  const setups = new Map([...(await textsOf('setup'))].map(([hash, text]) => [hash, JSON.parse(text) as Setup]));

  const waiting: Arrival[] = [];
  const watch = new Watch(store);
  const catchUp = (): Promise<void> => storeSteps(store, watch, waiting.splice(0));
  const versions = new Versions(store, catchUp);
  let seq = await takeSeqs(store, steps.length);
  for (const record of records) {
    if (record.type === 'stateful' || record.type === 'bad') await catchUp();
    if (record.type === 'stateful' && record.ids.length) await markStateful(store, record.scope, record.ids);
    if (record.type === 'bad') await watch.badRun(record, seq);
    if (record.type === 'dropped')
      await addEvent(store, { kind: 'dropped', at: record.at, detail: `${record.steps} steps` });
    if (record.type === 'unrecognised')
      await addEvent(store, { kind: 'unrecognised', at: record.at, detail: record.endpoint });
    if (record.type !== 'step') continue;
    const { asked } = record;
    const prompt = asked && prompts.get(asked.prompt);
    const version = asked && prompt !== undefined ? await versions.of(record, asked, prompt) : undefined;
    waiting.push({ record, row: rowOf(record, ++seq, version), setup: asked && setups.get(asked.setup) });
  }
  await catchUp();
  await versions.save();
  await versions.lend();
  return watch.changed || versions.changed || records.some(({ type }) => type === 'stateful');
}
