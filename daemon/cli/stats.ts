// `wellworn stats`
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { EmbedderStatus } from '../../models/embedder.js';
import { type Config, readConfig } from '../../runtime/config.js';
import type { Home } from '../../runtime/home/home.js';
import { at, own, parseJson } from '../../runtime/json.js';
import { mayServe, policyFor } from '../../runtime/policy.js';
import { REASONS } from '../../runtime/reasons.js';
import type { Outcome } from '../../runtime/step.js';
import type { EventRow, Store } from '../store/tables.js';
import { type ChainSummary, listChains } from './chains.js';
import { describeEmbedder, statusOf } from './daemon.js';
import { readStore } from './read-store.js';
import { commandFor, count, figure, percent, type ReportOptions, report, table } from './terminal.js';

export interface Stats {
  home: string;
  steps: number;
  served: number;
  audited: number;
  live: number;
  /** Of the audits that the model answered in full, how many agreed with the chain. */
  audits: { compared: number; agreed: number };
  deopts: Record<string, number>;
  /** Why the live steps that are no deopts went to the model. */
  otherLive: Record<string, number>;
  chains: ChainSummary[];
  /** Steps that went live only because their tool may not be served, for tools that still may not. */
  notAllowed: { tool: string; steps: number; agreed: number }[];
  /** What the declined requests asked for, and what to change. */
  declined: Record<string, number>;
  /** Agents that look the same but learn apart, since each credential is a scope. */
  splitByKey: { agent: string; scopes: number }[];
  /** Steps that are not counted: still in the spool, or lost. */
  spooled: number;
  dropped: number;
  unreadableLines: number;
  daemonRunning: boolean;
  embedder: EmbedderStatus | null;
  configProblem: string | null;
}

/** So many keys for one agent are more likely a token that rotates than so many tenants. */
const MANY_KEYS = 3;

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

async function query(store: Store) {
  const groups = await store
    .selectFrom('steps')
    .where('outcome', '!=', 'imported')
    .groupBy(['outcome', 'reason', 'deopt', 'agreed'])
    .select(({ fn }) => ['outcome', 'reason', 'deopt', 'agreed', fn.countAll<number>().as('steps')])
    .execute();
  const barred = await store
    .selectFrom('steps')
    .innerJoin('versions', 'versions.id', 'steps.version')
    .where('reason', '=', 'not-allowed')
    .groupBy(['versions.agent', 'detail', 'agreed'])
    .select(({ fn }) => ['versions.agent', 'detail', 'agreed', fn.countAll<number>().as('steps')])
    .execute();
  return {
    groups,
    barred,
    declined: await store
      .selectFrom('steps')
      .where('reason', '=', 'declined')
      .groupBy('detail')
      .select(({ fn }) => ['detail', fn.countAll<number>().as('steps')])
      .execute(),
    splitByKey: await store
      .selectFrom('versions')
      .where('scope', 'like', 'key-%')
      .where('imported', '=', 0)
      .groupBy('setup')
      .select(({ fn }) => [fn.min('agent').as('agent'), fn.count<number>('scope').distinct().as('scopes')])
      .having(({ fn }) => fn.count('scope').distinct(), '>=', MANY_KEYS)
      .execute(),
    chains: await listChains(store),
    losses: await store.selectFrom('events').where('kind', 'in', ['dropped', 'unreadable-spool']).selectAll().execute(),
    offsets: await store.selectFrom('spool_offsets').selectAll().execute(),
    embedder: await store.selectFrom('meta').where('key', '=', 'embedder').select('value').executeTakeFirst(),
  };
}

/** Adds up steps by a name, the largest first. */
function tally<Row extends { steps: number }>(rows: Row[], nameOf: (row: Row) => string | null): Map<string, number> {
  const totals = new Map<string, number>();
  for (const row of rows) {
    const name = nameOf(row) ?? 'unknown';
    totals.set(name, (totals.get(name) ?? 0) + row.steps);
  }
  return new Map([...totals].sort(([, a], [, b]) => b - a));
}

function spooledSteps(home: Home, offsets: { file: string; bytes: number }[]): number {
  const stepsIn = (name: string): number => {
    try {
      const unread = readFileSync(join(home.spool, name)).subarray(offsets.find(({ file }) => file === name)?.bytes);
      const lines = unread.toString().split('\n').slice(0, -1);
      return lines.filter((line) => at(parseJson(line), ['type']) === 'step').length;
    } catch {
      // The daemon deletes a file once it has taken it in.
      return 0;
    }
  };
  return existsSync(home.spool) ? sum(readdirSync(home.spool).map(stepsIn)) : 0;
}

function configOf(home: Home): { config: Config; configProblem: string | null } {
  try {
    return { config: readConfig(home.config), configProblem: null };
  } catch (error) {
    return { config: {}, configProblem: (error as Error).message };
  }
}

export async function gatherStats(home: Home): Promise<Stats> {
  const [stored, daemon] = await Promise.all([readStore(home, query), statusOf(home).catch(() => undefined)]);
  const { groups = [], barred = [], chains = [], losses = [], offsets = [], embedder } = stored ?? {};
  const { config, configProblem } = configOf(home);
  const total = (rows: { steps: number }[]): number => sum(rows.map(({ steps }) => steps));
  const having = (outcome: Outcome) => groups.filter((group) => group.outcome === outcome);
  const reasons = (deopt: number) => {
    const rows = having('live').filter((group) => group.deopt === deopt);
    return Object.fromEntries(tally(rows, ({ reason }) => reason));
  };
  const lost = (kind: EventRow['kind']): number =>
    sum(losses.map((event) => (event.kind === kind ? Number.parseInt(event.detail, 10) || 0 : 0)));
  const compared = having('audited').filter(({ agreed }) => agreed !== null);
  const waiting = barred.filter(({ agent, detail }) => !mayServe(policyFor(config, agent), detail ?? ''));
  return {
    home: home.root,
    steps: total(groups),
    served: total(having('served')),
    audited: total(having('audited')),
    live: total(having('live')),
    audits: { compared: total(compared), agreed: total(compared.filter(({ agreed }) => agreed)) },
    deopts: reasons(1),
    otherLive: reasons(0),
    chains,
    notAllowed: [...tally(waiting, ({ detail }) => detail)].map(([tool, steps]) => ({
      tool,
      steps,
      agreed: total(waiting.filter(({ detail, agreed }) => detail === tool && agreed)),
    })),
    declined: Object.fromEntries(tally(stored?.declined ?? [], ({ detail }) => detail)),
    splitByKey: stored?.splitByKey ?? [],
    spooled: spooledSteps(home, offsets),
    dropped: lost('dropped'),
    unreadableLines: lost('unreadable-spool'),
    daemonRunning: daemon !== undefined,
    embedder: daemon?.embedder ?? (embedder ? JSON.parse(embedder.value) : null),
    configProblem,
  };
}

function describeCounts({ home, steps, served, audited, live, audits, chains }: Stats): string[] {
  if (!steps) return [`No steps are counted in ${home} yet.`];
  const states = ['promoted', 'shadow', 'demoted'].map(
    (state) => `${chains.filter((chain) => chain.state === state).length} ${state}`,
  );
  const agreement = audits.compared ? `; it agreed in ${figure(audits.agreed)} of ${figure(audits.compared)}` : '';
  const share = (part: number): string => percent(part / steps).padStart(5);
  const rows = [
    ['served', served, share(served), 'answered by a chain'],
    ['audited', audited, share(audited), `sent to the model to check a chain${agreement}`],
    ['live', live, share(live), 'left to the model'],
  ];
  return [
    `Saved ${figure(served)} of ${count(steps, 'model call')} (${percent(served / steps)}).`,
    ...table(rows, '  '),
    '',
    `Chains: ${states.join(', ')}.`,
  ];
}

function describeReasons(title: string, reasons: Record<string, number>, live: number): string[] {
  const rows = Object.entries(reasons).map(([reason, steps]) => [reason, steps, own(REASONS, reason)?.meaning ?? '']);
  if (!rows.length) return [];
  return [`${title}: ${figure(sum(Object.values(reasons)))} of ${count(live, 'live step')}`, ...table(rows, '  ')];
}

function describeNotices(home: Home, stats: Stats): string[] {
  const { steps, notAllowed, spooled, dropped, unreadableLines, daemonRunning, embedder, configProblem } = stats;
  const start = commandFor(home, 'daemon', 'start');
  const notices = notAllowed.map(
    ({ tool, steps: held, agreed }) =>
      `${commandFor(home, 'allow', tool)} would have saved up to ${figure(held)} more of ${count(steps, 'call')}. ` +
      `The model did what the chain would have in ${figure(agreed)} of them.`,
  );
  for (const [detail, held] of Object.entries(stats.declined))
    notices.push(`Declined ${count(held, 'step')}. ${detail}.`);
  for (const { agent, scopes } of stats.splitByKey) {
    notices.push(
      `${agent} came with ${figure(scopes)} different credentials, and learns from nothing under each. ` +
        'If its token rotates, give it one `scope`: the option of createShim, --scope, or WELLWORN_SCOPE.',
    );
  }
  if (spooled) {
    const next = daemonRunning ? 'The daemon is taking them in.' : `No daemon runs: run ${start}.`;
    notices.push(`Not counted yet: ${count(spooled, 'step')} in the spool. ${next}`);
  } else if (!steps) {
    notices.push("Give your agent's client the shim's `fetch`, or run `wellworn demo`.");
  } else if (!daemonRunning) {
    notices.push(`No daemon runs. A shim starts one unless its \`autostart\` is off; so does ${start}.`);
  }
  if (dropped) notices.push(`Not counted: ${count(dropped, 'step')} dropped, as the spool was full or not writable.`);
  if (unreadableLines) notices.push(`Not counted: ${count(unreadableLines, 'unreadable line')} of the spool.`);
  if (embedder?.state === 'unavailable') notices.push(...describeEmbedder(embedder));
  if (configProblem) notices.push(`Every step goes to the model until this is fixed: ${configProblem}`);
  return notices;
}

export async function stats(home: Home, options: ReportOptions): Promise<void> {
  report(await gatherStats(home), options, (found) => {
    const sections = [
      describeCounts(found),
      describeReasons('Deopts', found.deopts, found.live),
      describeReasons('Other reasons', found.otherLive, found.live),
      describeNotices(home, found),
    ];
    return sections.flatMap((lines) => (lines.length ? ['', ...lines] : [])).slice(1);
  });
}
