import { expect, test } from 'vitest';
import { depot, firstMoves } from '../e2e/depot.js';
import {
  budgets,
  type History,
  hows,
  PATIENTLY,
  type Rig,
  rigForTest,
  type Step,
  verdicts,
  wrongs,
} from '../e2e/kit.js';
import { inStore } from '../e2e/stored.js';
import { fleetOf, syncAll } from './kit.js';

const ROUNDS = 30;
const RUNS = 20;

async function playSplit(hosts: Rig[]) {
  const plots = depot(7);
  // The reads of several parcels would be served in one turn, which the player takes for a wrong step.
  const dispatch = () => plots.dispatch(1);
  const steps: Step[] = [];
  for (let run = 0; run < ROUNDS * RUNS; run += 1) {
    const next = plots.pick([plots.find, plots.lock, plots.move, plots.send, dispatch]);
    steps.push(...(await (hosts[run % hosts.length] as Rig).play(next())));
    if ((run + 1) % RUNS === 0) await syncAll(hosts);
  }
  return { steps: steps.length, served: steps.filter(({ served }) => served).length, wrong: wrongs(steps) };
}

test('four hosts that split the traffic save within 3 points of what one host saves', {
  timeout: 600_000,
}, async () => {
  const config = budgets(0.05, 0.02);
  const alone = await playSplit([await rigForTest(config, { database: '' })]);
  const hosts = await fleetOf(4, config);
  const together = await playSplit(hosts);
  expect(alone.served / alone.steps).toBeGreaterThan(0.5);
  expect(together.served / together.steps).toBeGreaterThan(alone.served / alone.steps - 0.03);
  expect(together.wrong).toBe(0);

  const stats = await (hosts[0] as Rig).report('stats');
  expect(stats).toMatchObject({ steps: together.steps, served: together.served });
  expect(stats.fleet.hosts.map(({ home, up }) => [home, up]).sort()).toEqual(
    hosts.map(({ home }) => [home, true]).sort(),
  );
});

/** With no `sync` on that host: its daemon has to notice by itself. */
const verdictOn = (host: Rig, next: Parameters<Rig['round']>[1]) =>
  expect.poll(async () => verdicts(await host.play(next())), PATIENTLY);

test('a promotion reaches hosts that saw no traffic, and a drift seen by one stops all', async () => {
  const plots = depot();
  const [seer, ...others] = (await fleetOf(4, budgets(0.1), { daemon: 'background' })) as [Rig, ...Rig[]];
  await seer.train(() => plots.send());
  for (const host of others) await verdictOn(host, plots.send).toEqual(['served', 'served', 'served']);

  // In shadow it asks the model every time, and so stands for the host whose audits meet the change.
  const shadow = seer.newShim({ mode: 'shadow' });
  for (let run = 0; run < 8; run += 1) await seer.play({ ...plots.send({ carrier: 'air' }), shim: shadow });
  await shadow.close();
  // The read before the write is still served.
  const byAir = () => firstMoves(plots.send({ carrier: 'air' }), 2);
  for (const host of others)
    await verdictOn(host, byAir).toEqual(['served', expect.not.stringMatching(/served|wrong/)]);
  const { entries } = await (others[0] as Rig).report('log', '--events');
  expect(entries.filter(({ kind }) => kind === 'demoted')).toHaveLength(1);
});

test('panic and disable, given on a machine with no home, reach every host', async () => {
  const { find } = depot();
  const hosts = (await fleetOf(2, budgets(0.1), { daemon: 'background' })) as [Rig, Rig];
  await hosts[0].train(find);
  const elsewhere = (...args: string[]) => hosts[0].report(...args, '--home', `${hosts[0].home}/none`);
  const [{ id }] = (await elsewhere('stats')).chains;
  for (const [command, verdict] of [
    [['panic'], 'panic'],
    [['resume'], 'served'],
    [['disable', id], 'disabled'],
  ] as const) {
    expect(await elsewhere(...command)).toMatchObject({ changed: true });
    for (const host of hosts) await verdictOn(host, find).toEqual([verdict]);
  }
});

test('a run that moves between hosts is one run, in whatever order its steps are stored', async () => {
  const hosts = await fleetOf(3, budgets(0.1));
  for (const host of hosts) await host.stopDaemon();
  const run = depot().send();
  const steps: Step[] = [];
  for (const [index, move] of run.moves.entries()) {
    const history: History = steps.at(-1)?.history ?? [{ role: 'user', content: run.user }];
    steps.push(await (hosts[index] as Rig).ask(run, history, move));
  }
  expect(hows(steps)).toEqual(['live', 'live', 'live']);
  for (const host of hosts.toReversed()) await host.startDaemon();
  const rows = await inStore(hosts[0] as Rig, (store) =>
    store.selectFrom('steps').selectAll().orderBy('seq', 'desc').execute(),
  );
  expect(new Set(rows.map(({ run, scope, version }) => `${run} ${scope} ${version}`)).size).toBe(1);
  expect(rows.map(({ failed }) => failed)).toEqual([0, 0, null]);
});
