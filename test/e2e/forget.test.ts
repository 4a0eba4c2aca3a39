import { expect, test } from 'vitest';
import type { Run } from '../../tools/logs/runs.js';
import { depot } from './depot.js';
import { budgets, hows, rigForTest } from './kit.js';
import { holding } from './stored.js';

const named = (run: Run, headers: Record<string, string>): Run => ({ ...run, headers });

test('a run that is forgotten leaves no byte behind, and its chains are learned again from the others', async () => {
  const rig = await rigForTest(budgets(0.2));
  const plots = depot();
  const secret = plots.send();
  const parcel = /P-\d+/.exec(secret.user)?.[0] as string;
  await rig.play(named(secret, { 'x-wellworn-run': 'ada-lovelace' }));
  rig.shim.reportBad('ada-lovelace');
  await rig.train(() => plots.send());
  await rig.stopDaemon();
  for (const text of [parcel, 'ada-lovelace']) expect(await holding(rig, text)).not.toEqual([]);

  const forgotten = await rig.report('forget', '--run', 'ada-lovelace');
  expect([forgotten.steps, forgotten.chains.length]).toEqual([3, 3]);
  for (const text of [parcel, 'ada-lovelace']) expect(await holding(rig, text)).toEqual([]);
  expect(hows(await rig.play({ ...plots.send(), shim: rig.newShim() }))).toEqual(['live', 'live', 'live']);
  await expect(rig.cli('forget', '--run', 'ada-lovelace')).rejects.toThrow(/No step of the run ada-lovelace/);

  await rig.startDaemon();
  expect(hows(await rig.play(plots.send()))).toEqual(['served', 'served', 'served']);
  expect(await rig.report('stats')).toMatchObject({ unreadableLines: 0 });
});

test('a scope is forgotten whole while the daemon runs, spares the others, and can start again', async () => {
  const rig = await rigForTest(budgets(0.2));
  const plots = depot();
  const theirs = (): Run => ({
    ...named(plots.lock(), { 'x-wellworn-scope': 'acme' }),
    system: 'You guard the vault of Acme.',
  });
  await rig.train(theirs);
  await rig.train(plots.find);
  const texts = ['acme', 'vault of Acme', 'is locked'];
  for (const text of texts) expect(await holding(rig, text)).not.toEqual([]);
  await rig.cli('forget', '--scope', 'acme');
  for (const text of texts) expect(await holding(rig, text)).toEqual([]);
  await rig.sync();
  expect(hows([...(await rig.play(theirs())), ...(await rig.play(plots.find()))])).toEqual(['live', 'live', 'served']);
  await rig.train(theirs, { most: 200 });
});

test('steps that wait in the spool are forgotten too', async () => {
  const rig = await rigForTest(budgets(0.2));
  await rig.stopDaemon();
  await rig.play(named({ ...depot().find(), user: 'I am Grace Hopper' }, { 'x-wellworn-run': 'r1' }));
  await rig.shim.close();
  expect(await holding(rig, 'Hopper')).not.toEqual([]);
  expect(await rig.cli('forget', '--run', 'r1')).toMatch(/Forgot 1 step of the run r1/);
  expect(await holding(rig, 'Hopper')).toEqual([]);
  await expect(rig.cli('forget')).rejects.toThrow(/--run or --scope/);
});
