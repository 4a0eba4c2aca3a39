import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { SETTINGS } from '../../runtime/core/settings.js';
import { depot } from './depot.js';
import { budgets, type Rig, rigForTest, verdicts } from './kit.js';

/** Runs a command, and lets the time pass for which a shim trusts its last look at the home. */
async function steer(rig: Rig, ...words: string[]) {
  const result = await rig.report(...words);
  await sleep(SETTINGS.pollMs + 10);
  return result;
}

const actions = async (rig: Rig): Promise<string[]> =>
  (await rig.report('log', '--events')).entries.filter(({ actor }) => actor).map(({ kind }) => kind);

test('panic, disable and deny stop serving with no daemon, are undone, and are in the ledger', async () => {
  const [rig, plots] = [await rigForTest(budgets(0.1)), depot()];
  await rig.train(() => plots.send());
  const [{ id, agent }] = (await rig.report('chains')).chains;
  const play = async (more = {}) => verdicts(await rig.play({ ...plots.send(), ...more }));
  const all = (verdict: string) => Array(3).fill(verdict);

  await steer(rig, 'panic');
  expect(await play()).toEqual(all('panic'));
  await rig.stopDaemon('SIGKILL');
  await steer(rig, 'resume');
  expect(await play()).toEqual(all('served'));
  expect(await steer(rig, 'panic')).toMatchObject({ panic: true, changed: true });
  expect(await play({ shim: rig.newShim(), headers: { 'x-wellworn-mode': 'frozen' } })).toEqual(all('panic'));
  expect(await rig.cli('stats')).toMatch(/^Nothing is served: panic since .*wellworn resume/);
  await steer(rig, 'resume');

  expect(await steer(rig, 'disable', id.slice(0, 6))).toMatchObject({ id, disabled: true });
  expect(await play()).toEqual(['disabled', 'served', 'served']);
  await rig.startDaemon();
  await rig.round(20, () => plots.send());
  expect(await play()).toEqual(['disabled', 'served', 'served']);
  await steer(rig, 'enable', id);

  await steer(rig, 'allow', 'send_parcel', '--agent', agent);
  await steer(rig, 'deny', 'send_parcel');
  expect(await play()).toEqual(['served', 'not-allowed', 'served']);
  const { tools } = await rig.report('tools');
  expect(tools.filter(({ steps }) => steps)).toMatchObject([
    { tool: 'get_parcel', effect: 'read', policy: 'allowed' },
    { tool: 'send_parcel', effect: 'write', policy: 'denied' },
  ]);
  await steer(rig, 'allow', 'send_parcel');
  await steer(rig, 'deny', '--agent', agent);
  expect(await play()).toEqual(all('denied'));
  await steer(rig, 'allow', '--agent', agent);
  expect(await play()).toEqual(all('served'));
  expect((await actions(rig)).join(' ')).toBe('panic resume panic resume disable enable allow deny allow deny allow');
});

test('panic holds with a broken store, and refuses a home that is not there', async () => {
  const [rig, plots] = [await rigForTest(budgets(0.1), { database: '' }), depot()];
  await rig.train(plots.find);
  await rig.stopDaemon();
  writeFileSync(join(rig.home, 'store.db'), 'No database. '.repeat(100));
  await steer(rig, 'panic');
  expect(verdicts(await rig.play(plots.find()))).toEqual(['panic']);
  await expect(rig.cli('panic', '--home', join(rig.home, 'typo'))).rejects.toThrow('nothing was stopped');
});

test('rollback puts the earlier program in force until it is unpinned', async () => {
  const [rig, plots] = [await rigForTest(budgets(0.1)), depot()];
  await rig.train(plots.find);
  const [{ id, revision }] = (await rig.report('chains')).chains;
  const mixed = () => (plots.next() < 0.5 ? plots.find() : plots.move(5));
  await rig.train(mixed);
  await expect(rig.cli('rollback', id, '--to', '999')).rejects.toThrow('has no revision 999');

  expect(await steer(rig, 'rollback', id, '--to', String(revision))).toMatchObject({ revision, pinned: true });
  for (let round = 0; round < 2; round += 1) {
    expect(verdicts(await rig.play(plots.find()))).toEqual(['served']);
    expect((await rig.round(20, () => plots.move(5))).filter(({ served }) => served)).toEqual([]);
  }
  expect((await rig.report('show', id)).revision).toBe(revision);

  await steer(rig, 'unpin', id);
  await rig.train(mixed);
  expect((await rig.report('show', id)).revision).toBeGreaterThan(revision);
  expect(await actions(rig)).toEqual(['rollback', 'unpin']);
});
