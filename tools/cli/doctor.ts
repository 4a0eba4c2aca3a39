// `wellworn doctor`

import type { Store } from '../../daemon/store/tables.js';
import { DAY } from '../../daemon/store/tallies.js';
import { at, parseJson } from '../../runtime/core/json.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import type { Home } from '../../runtime/shim/home.js';
import { NOTHING_COUNTED, readCounted } from '../ledger/stats.js';
import { count, figure, moment } from '../wording.js';
import { describeEmbedder, statusOf } from './daemon.js';
import { type Stats, statsOf } from './figures.js';
import { type Finding, findingsOf } from './findings.js';
import { readStoredHealth, spooledLines } from './health.js';
import { readStore } from './read-store.js';
import { rounded } from './selection.js';
import { CommandError, commandFor, type ReportOptions, report, table } from './terminal.js';

/** Each check, with what to say if it finds nothing. */
function allWell({ steps, embedder, chains, fleet }: Stats): Record<string, string> {
  return {
    config: 'It is valid.',
    store: 'Nothing is wrong with it.',
    daemon: fleet ? `The fleet has ${count(fleet.hosts.filter(({ up }) => up).length, 'daemon')}.` : 'It runs.',
    embedder: embedder ? describeEmbedder(embedder).join(' ') : 'The daemon loads the model when it starts.',
    traffic: `${count(steps, 'step')} in the last day of traffic.`,
    endpoints: 'No model call went by unrecognised.',
    requests: 'None was declined or unreadable.',
    panic: 'It is off.',
    chains: `${chains.filter(({ state }) => state === 'promoted').length} of ${chains.length} are promoted.`,
    writes: 'None waits to be allowed.',
  };
}

/** What was put right long ago is no finding, so only the last day that had traffic is looked at. */
async function examine(store: Store, home: Home) {
  const newest = store.selectFrom('steps').select('at').where('outcome', '!=', 'imported').orderBy('at', 'desc');
  const last = (await newest.limit(1).executeTakeFirst())?.at;
  const selection = rounded({ from: (last ?? Date.now()) - DAY });
  const events = store.selectFrom('events').select('detail').distinct();
  const recent = (kind: 'unrecognised' | 'compile-failed') =>
    events
      .where('kind', '=', kind)
      .where('at', '>=', selection.from ?? 0)
      .execute();
  return {
    ...{ last, selection, counted: await readCounted(store, selection), stored: await readStoredHealth(store, home) },
    ...{ endpoints: await recent('unrecognised'), failures: await recent('compile-failed') },
  };
}

function ofServing(home: Home, stats: Stats): Finding[] {
  const { steps, chains, deopts, otherLive } = stats;
  const run = (...words: string[]): string => `Run ${commandFor(home, ...words)}.`;
  const held = (reason: string): string =>
    `${figure(deopts[reason] ?? otherLive[reason] ?? 0)} of ${count(steps, 'step')}`;
  const found: [applies: unknown, check: string, message: string][] = [
    [
      otherLive.unreadable,
      'requests',
      `${held('unreadable')} could not be read. ${run('log', '--reason', 'unreadable')}`,
    ],
    [
      otherLive['internal-error'],
      'requests',
      `${held('internal-error')} met an error in Wellworn. See the agent's warnings.`,
    ],
    [otherLive['shadow-mode'], 'mode', `${held('shadow-mode')} would have been served, but the shim's mode is shadow.`],
    [deopts.denied, 'mode', `${held('denied')} were of an agent that is denied. ${run('tools')}`],
    [
      deopts['bad-chain'],
      'chains',
      `${held('bad-chain')} found a chain file missing or corrupt. ${run('log', '--reason', 'bad-chain')}`,
    ],
    [steps && !chains.length, 'chains', `None is compiled yet: a path takes ${SETTINGS.hotCount} runs. ${run('hot')}`],
    [
      chains.length && chains.every(({ state }) => state !== 'promoted'),
      'chains',
      `None is promoted yet. ${run('hot')}`,
    ],
    ...chains.map(({ id, disabled }): (typeof found)[number] => [
      disabled,
      'chains',
      `${id} is disabled. ${run('enable', id)}`,
    ]),
  ];
  return found.flatMap(([applies, check, message]) => (applies ? { check, status: 'warning' as const, message } : []));
}

export async function doctor(home: Home, options: ReportOptions): Promise<void> {
  const findings: Finding[] = [];
  const failed = (check: string) => (error: Error) => {
    const advice = error instanceof CommandError ? error.advice : [];
    findings.push({ check, status: 'problem', message: [error.message, ...advice].join(' ') });
  };
  const seen = await readStore(home, (store) => examine(store, home)).catch(failed('store'));
  const daemon = await statusOf(home).catch(failed('daemon'));
  const stats = await statsOf(home, seen?.selection ?? {}, seen?.counted ?? NOTHING_COUNTED, seen?.stored);
  const warn = (check: string, message: string): void => void findings.push({ check, status: 'warning', message });

  findings.push(...findingsOf(home, stats), ...ofServing(home, stats));
  if (daemon?.problem) warn('daemon', `Its last problem: ${daemon.problem}. See ${home.log}.`);
  if (seen?.last && seen.last < Date.now() - DAY && !stats.spooled)
    warn('traffic', `The last step was at ${moment(seen.last)}.`);
  for (const { detail } of seen?.failures ?? []) warn('chains', `A compile failed: ${detail}`);
  const waiting = [...spooledLines(home, seen?.stored.offsets, 'unrecognised')];
  const endpoints = [
    ...(seen?.endpoints ?? []).map(({ detail }) => detail),
    ...waiting.map((line) => at(parseJson(line.toString()), ['endpoint'])),
  ];
  for (const endpoint of new Set(endpoints))
    warn(
      'endpoints',
      `${endpoint} looks like a model, in a protocol that is not read. See docs/clients.md for those that are.`,
    );

  const well = allWell(stats);
  const checks = [...new Set([...Object.keys(well), ...findings.map(({ check }) => check)])].flatMap(
    (check): Finding[] => {
      const its = findings.filter((finding) => finding.check === check);
      return its.length ? its : [{ check, status: 'ok', message: well[check] ?? '' }];
    },
  );
  const ok = checks.every(({ status }) => status !== 'problem');
  report({ home: home.root, ok, checks }, options, () => [
    `Home: ${home.root}`,
    ...table(checks.map(({ status, check, message }) => [status, check, message])),
  ]);
  if (!ok) process.exitCode = 1;
}
