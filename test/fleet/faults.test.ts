import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import PgBoss from 'pg-boss';
import { expect, onTestFinished, test } from 'vitest';
import { depot } from '../e2e/depot.js';
import { budgets, PATIENTLY, type Rig, type RigOptions, rigForTest, verdicts } from '../e2e/kit.js';
import { holding } from '../e2e/stored.js';
import { fleetOf, syncAll } from './kit.js';
import { newDatabase, startPostgres } from './postgres.mjs';

test('while PostgreSQL is away, hosts spool and stop serving, and afterwards each step is counted once', async () => {
  const server = await startPostgres();
  onTestFinished(server.remove);
  const { find } = depot();
  const settings = { leaseMs: 3000, renewLeaseMs: 300 };
  const options: RigOptions = { daemon: 'process', database: newDatabase(server.url), settings };
  const hosts = (await fleetOf(2, budgets(0.1), options)) as [Rig, Rig];
  let played = (await hosts[0].train(find)).steps.length;
  const play = async (host: Rig) => {
    played += 1;
    return verdicts(await host.play(find()));
  };
  for (const host of hosts) await expect.poll(() => play(host), PATIENTLY).toEqual(['served']);

  server.stop();
  for (const host of hosts) await expect.poll(() => play(host), PATIENTLY).toEqual(['lease-expired']);
  await expect(hosts[0].cli('panic')).rejects.toThrow(/holds on this host, but the fleet was not told/);
  await hosts[1].stopDaemon();
  const restarted = hosts[1].startDaemon();
  await expect.poll(hosts[1].log, PATIENTLY).toMatch(/cannot be opened.*\n.*running in/);

  server.start();
  await restarted;
  await expect.poll(() => play(hosts[1]), PATIENTLY).toEqual(['panic']);
  await hosts[1].cli('resume');
  for (const host of hosts) await expect.poll(() => play(host), PATIENTLY).toEqual(['served']);
  await syncAll(hosts);
  expect(await hosts[0].report('stats')).toMatchObject({ steps: played, dropped: 0, spooled: 0 });
  expect(hosts[0].process().exitCode).toBeNull();
});

test('a compile whose daemon is killed is done by another', async () => {
  const { find } = depot();
  const [doomed, other] = (await fleetOf(2, budgets(0.2), { daemon: 'process', settings: {} })) as [Rig, Rig];
  await other.stopDaemon();
  writeFileSync(join(doomed.home, 'fault'), 'hang');
  for (let run = 0; run < 60; run += 1) await doomed.play(find());
  doomed.shim.sync().catch(() => {});
  await expect.poll(() => existsSync(join(doomed.home, 'fault.met')), PATIENTLY).toBe(true);
  await expect.poll(async () => (await doomed.report('stats')).steps, PATIENTLY).toBe(60);

  const started = other.startDaemon();
  await expect.poll(async () => (await other.report('daemon', 'status')).running, PATIENTLY).toBe(true);
  expect((await other.report('stats')).chains).toEqual([]);
  await doomed.stopDaemon('SIGKILL');
  await started;
  expect(verdicts(await other.play(find()))).toEqual(['served']);
});

test('a job that an earlier release has queued for a chain is left alone', async () => {
  const { find } = depot();
  const [host] = (await fleetOf(1, budgets(0.2))) as [Rig];
  const boss = new PgBoss({
    connectionString: host.env.WELLWORN_DATABASE_URL,
    schema: 'wellworn_jobs',
    schedule: false,
  });
  await boss.start();
  try {
    await boss.createQueue('compile', { name: 'compile', policy: 'short' });
    await boss.insert([{ name: 'compile', data: { chain: 'c1', growth: 0.1 }, singletonKey: 'c1' }]);
    await host.train(find);
    expect(await boss.getQueueSize('compile')).toBe(1);
  } finally {
    await boss.stop({ graceful: false });
  }
  expect(host.log()).not.toContain('problem');
});

test('eight daemons that meet an empty database at once all start', async () => {
  const hosts = await fleetOf(8, budgets(0.1), { daemon: 'autostart' });
  const started = await Promise.all(hosts.map((host) => host.report('daemon', 'start')));
  expect(started.filter(({ running, problem }) => !running || problem)).toEqual([]);
  expect((await (hosts[0] as Rig).report('stats')).fleet.hosts).toHaveLength(8);
});

test("the database's password is neither written down nor shown", async () => {
  const database = newDatabase().replace('tester@', 'tester:hunter2@');
  const [host] = (await fleetOf(1, budgets(0.1), { daemon: 'process', database })) as [Rig];
  await host.train(depot().find);
  const shown = [
    await host.cli('stats'),
    await host.cli('daemon', 'status'),
    await host.cli('doctor', '--json'),
    host.log(),
  ];
  expect(shown.join()).toContain(new URL(database).pathname);
  expect([shown.join().includes('hunter2'), await holding(host, 'hunter2')]).toEqual([false, []]);

  host.env.WELLWORN_DATABASE_URL = '';
  await expect(host.cli('stats')).rejects.toThrow(/uses postgres:.*but WELLWORN_DATABASE_URL is not set here/);
});

test('a database that does not exist is refused at the start', async () => {
  const host = await rigForTest(budgets(0.1), { daemon: 'autostart', database: `${newDatabase()}_not` });
  await expect(host.cli('daemon', 'start')).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/_not" does not exist/),
  });
});
