// The ledger: steps and events, as reports give them.

import { sql } from 'kysely';
import type { StoredTurn } from '../../../runtime/core/messages/stored.js';
import { db } from '../builder.js';
import type { Store } from '../store.js';
import type { EventRow, StepRow } from '../tables.js';
import type { Selection } from '../tallies.js';

export interface StepEntry
  extends Pick<
    StepRow,
    'seq' | 'id' | 'at' | 'run' | 'scope' | 'agent' | 'outcome' | 'reason' | 'detail' | 'chain' | 'ms'
  > {
  type: 'step';
  deopt: boolean;
  /** Whether the model did what the chain would have. Null if they were not compared. */
  agreed: boolean | null;
  responseId: string | null;
  turn: Pick<StoredTurn, 'text' | 'calls'> | null;
}

export type EventEntry = Omit<EventRow, 'id'> & { type: 'event' };
export type Entry = StepEntry | EventEntry;

export interface Query extends Selection {
  run?: string;
  /** The start of a chain's id. */
  chain?: string;
  outcome?: StepRow['outcome'];
  reason?: string;
  deopts?: boolean;
  /** Only events, and if it is a list, only of those kinds. */
  events?: boolean | EventRow['kind'][];
  /** Gives the oldest entries after this one, where otherwise it gives the newest. */
  after?: number;
  limit: number;
}

export function stepEntry(row: StepRow): StepEntry {
  const { seq, id, at, run, scope, agent, outcome, reason, detail, chain, ms } = row;
  const turn: StoredTurn | null = JSON.parse(row.turn ?? 'null');
  return {
    type: 'step' as const,
    seq,
    id,
    at,
    run,
    scope,
    agent,
    outcome,
    reason,
    detail,
    chain,
    ms,
    deopt: row.deopt === 1,
    agreed: row.agreed === null ? null : row.agreed === 1,
    responseId: row.response_id,
    turn: turn && { text: turn.text, calls: turn.calls },
  };
}

function within(store: Store, table: 'steps' | 'events', { from, to, chain, after, limit }: Query) {
  let rows = db(store)
    .selectFrom(table as 'steps')
    .selectAll();
  if (from !== undefined) rows = rows.where('at', '>=', from);
  if (to !== undefined) rows = rows.where('at', '<', to);
  if (chain !== undefined)
    rows = rows.where(({ eb, fn, lit }) => eb(fn('substr', ['chain', lit(1), lit(chain.length)]), '=', chain));
  return (after === undefined ? rows.orderBy('seq', 'desc') : rows.where('seq', '>', after).orderBy('seq')).limit(
    limit,
  );
}

async function readSteps(store: Store, query: Query): Promise<StepEntry[]> {
  let rows = within(store, 'steps', query);
  for (const column of ['agent', 'scope', 'run', 'outcome', 'reason'] as const) {
    const wanted = query[column];
    if (wanted !== undefined) rows = rows.where(column, '=', wanted);
  }
  if (!query.outcome && !query.run) rows = rows.where('outcome', '!=', 'imported');
  return (await (query.deopts ? rows.where('deopt', '=', 1) : rows).execute()).map(stepEntry);
}

/** An event that is about no chain, such as a panic, is every agent's. */
async function readEvents(store: Store, query: Query): Promise<EventEntry[]> {
  let rows = within(store, 'events', query);
  for (const column of ['agent', 'scope'] as const) {
    const wanted = query[column];
    if (wanted === undefined) continue;
    const matchingChains = db(store)
      .selectFrom('chains')
      .innerJoin('versions', 'versions.id', 'chains.version')
      .select('chains.id')
      .where(column, '=', wanted);
    rows = rows.where((row) => row.or([row('chain', 'is', null), row('chain', 'in', matchingChains)]));
  }
  if (Array.isArray(query.events)) rows = rows.where('kind', 'in', query.events as never[]);
  return (await rows.$castTo<EventRow>().execute()).map(({ id, ...event }) => ({ type: 'event', ...event }));
}

/** In the order in which they were stored. */
export async function readEntries(store: Store, query: Query): Promise<Entry[]> {
  const { run, outcome, reason, deopts, events, after, limit } = query;
  const entries = [
    ...(events ? [] : await readSteps(store, query)),
    ...(run || outcome || reason || deopts ? [] : await readEvents(store, query)),
  ].sort((a, b) => a.seq - b.seq);
  return after === undefined ? entries.slice(-limit) : entries.slice(0, limit);
}

const MOST_MATCHES = 100;

/** The steps, newest first, that have this response id or call id, or whose own id starts so. */
export async function findSteps(store: Store, id: string): Promise<StepRow[]> {
  const steps = db(store).selectFrom('steps').selectAll().orderBy('seq', 'desc').limit(MOST_MATCHES);
  // A served response and its items carry the step's id.
  const embedded = /^(?:chatcmpl-|[a-z]+_(?:ww)?)?([\da-f]{6,24})/.exec(id);
  const start = embedded && (embedded[0] === id || embedded[1]?.length === 24) ? embedded[1] : undefined;
  const quoted = `"id":${JSON.stringify(id)}`.replace(/[!%_]/g, '!$&');
  const searches = [
    steps.where((row) => row.or([row('response_id', '=', id), row('first_call', '=', id)])),
    ...(start ? [steps.where('id', '>=', start).where('id', '<', `${start}g`)] : []),
    steps.where(sql<boolean>`turn like ${`%{${quoted},"name"%`} escape '!'`),
  ];
  for (const search of searches) {
    const found = await search.execute();
    if (found.length) return found;
  }
  return [];
}
