// `wellworn stats`
import { setTimeout as sleep } from 'node:timers/promises';
import type { Selection } from '../../daemon/store/tallies.js';
import type { Home } from '../../runtime/shim/home.js';
import { NOTHING_COUNTED, readCounted } from '../ledger/stats.js';
import { count, figure, moment, money, percent } from '../wording.js';
import { describeAgreement, describeDryRun, describeReasons, describeSavings, type Stats, statsOf } from './figures.js';
import { findingsOf } from './findings.js';
import { readStoredHealth } from './health.js';
import { readStore } from './read-store.js';
import { describeSelection, rounded, type SelectOptions, selectionOf } from './selection.js';
import { clearScreen, commandFor, paragraphs, print, report, table } from './terminal.js';

const WATCH_EVERY_MS = 2000;
const HOSTS_SHOWN = 10;

async function gatherStats(home: Home, selection: Selection): Promise<Stats> {
  const [counted, stored] = (await readStore(
    home,
    async (store) => [await readCounted(store, selection), await readStoredHealth(store, home)] as const,
  )) ?? [NOTHING_COUNTED];
  return statsOf(home, selection, counted, stored);
}

function describeCounts({ steps, served, audited, live }: Stats): string[] {
  const share = (part: number): string => percent(part / steps).padStart(5);
  const rows = [
    ['served', served, share(served), 'answered by a chain'],
    ['audited', audited, share(audited), 'sent to the model to check a chain'],
    ['live', live, share(live), 'left to the model'],
  ];
  return [
    `Saved ${figure(served)} of ${count(steps, 'model call')} (${percent(served / steps)}).`,
    ...table(rows, '  '),
  ];
}

function describeAgents({ agents }: Stats): string[] {
  if (agents.length < 2) return [];
  const rows = agents.map(({ agent, steps, served, saved: { dollars } }) => [
    ...[agent ?? '(unknown)', served, steps],
    ...[percent(served / steps), dollars === null ? '' : money(dollars)],
  ]);
  return table([['AGENT', 'SERVED', 'STEPS', 'SHARE', 'SAVED'], ...rows]);
}

function describeFleet({ fleet }: Stats): string[] {
  if (!fleet) return [];
  const { database, hosts } = fleet;
  const rows = hosts
    .toSorted((a, b) => Number(a.up) - Number(b.up))
    .map(({ name, home, up, seenAt, config, embedder }) => [
      name,
      home,
      config,
      embedder,
      up ? 'up' : `silent since ${moment(seenAt)}`,
    ]);
  return [
    `Fleet: ${figure(hosts.filter(({ up }) => up).length)} of ${count(hosts.length, 'host')} up, on ${database}.`,
    ...(rows.length ? table([['HOST', 'HOME', 'CONFIG', 'EMBEDDER', ''], ...rows.slice(0, HOSTS_SHOWN)], '  ') : []),
    ...(rows.length > HOSTS_SHOWN ? [`  and ${figure(rows.length - HOSTS_SHOWN)} more, which --json lists`] : []),
  ];
}

function describeChains({ chains }: Stats): string {
  const states = ['promoted', 'shadow', 'demoted'].map(
    (state) => `${chains.filter((chain) => chain.state === state).length} ${state}`,
  );
  const disabled = chains.filter((chain) => chain.disabled).length;
  return `Chains: ${states.join(', ')}${disabled ? `; ${disabled} of them disabled` : ''}.`;
}

function describe(home: Home, selection: Selection, found: Stats): string[] {
  const chosen = describeSelection(selection);
  const findings = findingsOf(home, found).filter(({ check }) =>
    check === 'daemon' ? found.steps || found.spooled : true,
  );
  const said = (wanted: boolean): string[] =>
    findings.flatMap(({ check, message }) =>
      (check === 'panic') === wanted && !(chosen && check === 'traffic') ? message : [],
    );
  if (!found.steps) {
    const none = chosen
      ? `No steps are counted for ${chosen}. Run ${commandFor(home, 'stats')} to see all.`
      : `No steps are counted in ${home.root} yet.`;
    return paragraphs(said(true), [none], describeFleet(found), said(false));
  }
  const agreement = describeAgreement(found);
  return paragraphs(
    said(true),
    [...(chosen ? [`For ${chosen}:`] : []), ...describeCounts(found)],
    found.served ? ['That saved an estimated', ...table(describeSavings(found.saved), '  ')] : [],
    describeDryRun(found),
    agreement.length ? table([['AUDITS', 'AGREED', 'WRONG AT MOST', 'BUDGET', ''], ...agreement]) : [],
    describeAgents(found),
    describeFleet(found),
    [describeChains(found)],
    describeReasons('Deopts', found.deopts, found.live),
    describeReasons('Other reasons', found.otherLive, found.live),
    said(false),
  );
}

export async function stats(home: Home, options: SelectOptions & { watch?: boolean }): Promise<void> {
  for (; ; await sleep(WATCH_EVERY_MS)) {
    const selection = rounded(selectionOf(options));
    const found = await gatherStats(home, selection);
    if (!options.watch) return report(found, options, () => describe(home, selection, found));
    if (!process.stdout.writable) return;
    if (!options.json) clearScreen();
    print(...(options.json ? [JSON.stringify(found)] : [moment(Date.now()), ...describe(home, selection, found), '']));
  }
}
