// `wellworn chains`
import { sql } from 'kysely';
import type { Home } from '../../runtime/home/home.js';
import { SETTINGS } from '../../runtime/settings.js';
import type { State, Store } from '../store/tables.js';
import { readStore } from './read-store.js';
import { commandFor, type ReportOptions, report, table } from './terminal.js';

export interface ChainSummary {
  id: string;
  state: State;
  scope: string;
  agent: string;
  version: string;
  anchor: string;
  revision: number;
  /** The model's answers that it can learn from. */
  cases: number;
  /** The model calls that came to it, and how many of them it served. */
  steps: number;
  served: number;
}

const SHORTEST_ID = 8;
/** An imported chain is only ever borrowed. */
const STATE = sql<State>`case when imported = 1 then 'shadow' else state end`;

/** By agent, then the newest version first, then in the order in which runs first came to them. */
export async function listChains(store: Store): Promise<ChainSummary[]> {
  return store
    .selectFrom('chains')
    .innerJoin('versions', 'versions.id', 'chains.version')
    .leftJoin('steps', 'steps.chain', 'chains.id')
    .where('program', 'is not', null)
    .groupBy(['chains.id', 'versions.id'])
    .select(['chains.id', 'versions.scope', 'versions.agent', 'chains.version'])
    .select(STATE.as('state'))
    .select(['anchor', 'chains.revision', 'cases'])
    .select(({ fn }) => fn.count<number>('steps.id').filterWhere('outcome', '!=', 'imported').as('steps'))
    .select(({ fn }) => fn.count<number>('steps.id').filterWhere('outcome', '=', 'served').as('served'))
    .orderBy('versions.agent')
    .orderBy('versions.created_at', 'desc')
    .orderBy(sql`min(steps.seq)`)
    .execute();
}

export function shortId(id: string): string {
  return id.slice(0, SHORTEST_ID);
}

export function chainTable(list: ChainSummary[]): string[] {
  const rows = list.map(({ id, state, served, steps, agent, version, anchor }) => [
    ...[shortId(id), state, served, steps],
    ...[agent, shortId(version), anchor],
  ]);
  return table([['CHAIN', 'STATE', 'SERVED', 'STEPS', 'AGENT', 'VERSION', 'ENTERED AT'], ...rows]);
}

export async function chains(home: Home, options: ReportOptions): Promise<void> {
  const list = (await readStore(home, listChains)) ?? [];
  const [first] = list;
  report({ chains: list }, options, () =>
    first
      ? [...chainTable(list), '', `Run ${commandFor(home, 'show', shortId(first.id))} to read one.`]
      : [
          `No chains in ${home.root} yet. A path is compiled once the model has taken it ${SETTINGS.hotCount} times.`,
          `Run ${commandFor(home, 'stats')} to see whether steps arrive.`,
        ],
  );
}
