// Running totals of steps by minute, hour and day, so that no report has to read the steps themselves.

import type { Asked } from '../../runtime/core/guard/trace.js';
import { isServedCallId } from '../../runtime/core/messages/call-ids.js';
import { shapeOf } from '../../runtime/core/messages/identity.js';
import { nativeDigest } from '../../runtime/shim/system.js';
import { db } from './builder.js';
import { inBatches } from './limits.js';
import type { Store } from './store.js';
import type { StepRow, Sums, Tally, Traits } from './tables.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Each length of time, and for how long its totals are kept. */
export const SPANS: [span: number, keptMs: number][] = [
  [MINUTE, 2 * DAY],
  [HOUR, 60 * DAY],
  [DAY, Infinity],
];

/** A tally's id is a digest of these, in this order. */
const TRAITS: (keyof Traits)[] = [
  'scope',
  'agent',
  'version',
  'chain',
  'anchor',
  'model',
  'host',
  'outcome',
  'reason',
  'detail',
  'deopt',
  'agreed',
  'kind',
  'budget',
  'shape',
  'after_served',
];
const SUMS = ['steps', 'metered', 'input', 'cached', 'written', 'output', 'ms'] as const;
/** Only these reasons keep their detail, since other details may quote users. */
const DETAILED = ['not-allowed', 'declined'];

export interface Selection {
  from?: number;
  to?: number;
  agent?: string;
  scope?: string;
}

export function tallyOf(row: StepRow, place: Pick<Traits, 'model' | 'host'>, asked?: Partial<Asked>): Tally {
  const { scope, agent, version, chain, outcome, reason, deopt, agreed, kind, budget, ms } = row;
  return {
    scope,
    agent,
    version,
    chain,
    outcome,
    reason,
    deopt,
    agreed,
    kind,
    budget,
    model: place.model,
    host: place.host,
    anchor: asked?.anchor ?? null,
    detail: DETAILED.includes(reason ?? '') ? row.detail : null,
    shape: row.turn ? shapeOf(JSON.parse(row.turn)) : null,
    after_served: Number(isServedCallId(asked?.previous?.call ?? '')),
    steps: 1,
    metered: Number(row.input_tokens !== null),
    input: row.input_tokens ?? 0,
    cached: row.cached_tokens ?? 0,
    written: row.written_tokens ?? 0,
    output: row.output_tokens ?? 0,
    ms,
  };
}

export function total(tallies: Sums[]): Sums {
  return Object.fromEntries(SUMS.map((name) => [name, tallies.reduce((sum, tally) => sum + tally[name], 0)])) as Sums;
}

export async function addTallies(store: Store, counted: [at: number, Tally][]): Promise<void> {
  const rows = new Map<string, Tally & { span: number; start: number; id: string }>();
  for (const [at, tally] of counted) {
    const id = nativeDigest(JSON.stringify(TRAITS.map((name) => tally[name])));
    for (const [span] of SPANS) {
      const start = at - (at % span);
      const row = rows.get(`${span} ${start} ${id}`);
      if (row) for (const name of SUMS) row[name] += tally[name];
      else rows.set(`${span} ${start} ${id}`, { ...tally, span, start, id });
    }
  }
  for (const batch of inBatches([...rows.values()])) {
    await db(store)
      .insertInto('tallies')
      .values(batch)
      .onConflict((conflict) =>
        conflict
          .columns(['span', 'start', 'id'])
          .doUpdateSet((row) =>
            Object.fromEntries(SUMS.map((name) => [name, row(`tallies.${name}`, '+', row.ref(`excluded.${name}`))])),
          ),
      )
      .execute();
  }
}

/** The finest length of time by which steps at `time` are still counted. */
export function finestAt(time: number, now: number): number {
  return SPANS.find(([, keptMs]) => now - time < keptMs)?.[0] ?? DAY;
}

/** The fewest stretches of whole days, hours and minutes that make up a period. */
export function cover(from: number, to: number, spans = [DAY, HOUR, MINUTE]): [number, number, number][] {
  const [span, ...finer] = spans;
  if (!span || from >= to) return [];
  const first = Math.ceil(from / span) * span;
  const last = Math.floor(to / span) * span;
  if (first >= last) return cover(from, to, finer);
  return [...cover(from, first, finer), [span, first, last], ...cover(last, to, finer)];
}

/** This starts a query, for use within the store. `from` and `to` must be whole minutes. With `by`, only totals of that length or shorter are used. */
export function talliesIn(store: Store, { from = 0, to = 1e6 * DAY, agent, scope }: Selection, by = DAY) {
  const stretches = cover(
    from,
    to,
    [DAY, HOUR, MINUTE].filter((span) => span <= by),
  );
  return db(store)
    .selectFrom('tallies')
    .where((row) =>
      row.or(
        stretches.map(([span, first, last]) =>
          row.and([row('span', '=', span), row('start', '>=', first), row('start', '<', last)]),
        ),
      ),
    )
    .$if(agent !== undefined, (query) => query.where('agent', '=', agent ?? ''))
    .$if(scope !== undefined, (query) => query.where('scope', '=', scope ?? ''));
}

export function readTallies(store: Store, selection: Selection = {}): Promise<Tally[]> {
  return talliesIn(store, selection)
    .groupBy('id')
    .select(({ fn }) => [...TRAITS.map((name) => fn.min(name).as(name)), ...SUMS.map((name) => fn.sum(name).as(name))])
    .$castTo<Tally>()
    .execute();
}
