import { expect, test } from 'vitest';
import { depot, PROMPT } from './depot.js';
import { budgets, type Rig, type Run, rigForTest, trainedRigs, verdicts, wrongs } from './kit.js';

const plots = depot();
const policy = (days: number) => `${PROMPT} Parcels are kept for ${days} days. Ask if you are unsure.`;
const POLITE = `${policy(30)} Be polite.`;
const under =
  (system: string, more = {}) =>
  (): Run => ({ ...plots.send(), system, ...more });
const trained = trainedRigs(budgets(0.1), (rig) => rig.train(under(policy(30))));

const SERVED = ['served', 'served', 'served'];
const play = async (rig: Rig, next: () => Run) => verdicts(await rig.play(next()));
const servedSteps = async (rig: Rig, next: () => Run) => (await rig.play(next())).map(({ served }) => served);
const check = async (rig: Rig, name: string) => (await rig.report('doctor')).checks.find(({ check }) => check === name);
const chainsAt = async (rig: Rig, anchor: string) =>
  (await rig.report('chains')).chains.filter((chain) => chain.anchor.includes(anchor));

async function fewRuns(rig: Rig, next: () => Run) {
  for (let round = 0; round < 3; round += 1) await rig.round(2, next);
}

async function vouchForAll(rig: Rig) {
  for (const { version } of (await rig.report('vouch')).edits) await rig.cli('vouch', version);
  await rig.sync();
}

test('after an edit, reads resume, and writes and replies wait for a certificate of their own', async () => {
  const rig = await trained();
  expect((await check(rig, 'promise')).message).toContain('is holding');
  await fewRuns(rig, under(policy(28)));
  expect(await servedSteps(rig, under(policy(28)))).toEqual([true, false, false]);
  expect(await check(rig, 'promise')).toMatchObject({ skipped: true });
  expect(await check(rig, 'edits')).toMatchObject({ status: 'warning', message: expect.stringContaining('vouch') });
  expect(await rig.cli('stats')).not.toContain('is holding');

  await rig.train(under(policy(28)));
  expect(await play(rig, under(policy(28)))).toEqual(SERVED);
  expect(await check(rig, 'edits')).toBeUndefined();
});

test('a new policy that changes only some writes is never broken', async () => {
  const rig = await trained();
  let runs = 0;
  const next = (): Run => ({ ...plots.send({ carrier: ++runs % 4 ? 'road' : 'air' }), system: policy(21) });
  for (let round = 0; round < 12; round += 1) expect(wrongs(await rig.round(3, next))).toBe(0);
});

test('vouch shows the diff, and lets the writes and replies of that one edit resume', async () => {
  const rig = await trained();
  expect(await rig.report('vouch')).toEqual({ edits: [] });
  await fewRuns(rig, under(policy(28)));
  expect(await rig.cli('vouch')).toContain('  - Parcels are kept for 30 days.\n  + Parcels are kept for 28 days.\n');
  await rig.sync();
  expect(await servedSteps(rig, under(policy(28)))).toEqual([true, false, false]);

  const [{ version, from, waiting }] = (await rig.report('vouch')).edits;
  expect(waiting).toBe(2);
  await expect(rig.cli('vouch', 'zz')).rejects.toThrow("No version's id starts with");
  await expect(rig.cli('vouch', from)).rejects.toThrow('did not come from an edit');
  expect(await rig.report('vouch', version.slice(0, 6))).toMatchObject({ vouched: true, changed: true });
  expect(await rig.report('vouch', version)).toMatchObject({ changed: false });
  await rig.sync();
  expect(await play(rig, under(policy(28)))).toEqual(SERVED);
  expect(await check(rig, 'promise')).toMatchObject({ skipped: true });
  const { entries } = await rig.report('log', '--events');
  expect(entries.filter(({ kind }) => kind === 'vouch')).toMatchObject([{ actor: expect.any(String) }]);

  // The template is still young, so this edit opens a hole in it instead of making a version.
  await fewRuns(rig, under(policy(21)));
  expect(await servedSteps(rig, under(policy(21)))).toEqual([true, false, false]);
});

test('a vouch does not reach past an earlier edit that has none', async () => {
  const rig = await rigForTest(budgets(0.05));
  await rig.train(under(policy(30)));
  await rig.round(25, under(policy(28)));
  const next = under(`${policy(28)} Be polite.`);
  await fewRuns(rig, next);
  const { edits } = await rig.report('vouch');
  expect(edits).toHaveLength(2);
  await rig.cli('vouch', edits[1].version);
  await rig.sync();
  expect(await servedSteps(rig, next)).toEqual([true, false, false]);
  await vouchForAll(rig);
  expect(await play(rig, next)).toEqual(SERVED);
});

test('a limit that is edited again and again stays an instruction', async () => {
  const rig = await trained();
  for (const days of [10, 40, 20, 25]) {
    await fewRuns(rig, under(policy(days)));
    expect((await servedSteps(rig, under(policy(days)))).slice(1)).toEqual([false, false]);
    await vouchForAll(rig);
    await rig.round(20, under(policy(days)));
    expect(await play(rig, under(policy(days)))).toEqual(SERVED);
  }
});

test('a limit that was corrected soon after an edit is still an instruction', async () => {
  const rig = await trained();
  await fewRuns(rig, under(policy(10)));
  await rig.train(under(policy(40)));
  expect(await play(rig, under(policy(40)))).toEqual(SERVED);
  for (const days of [10, 20]) expect(await servedSteps(rig, under(policy(days)))).toEqual([false, false, false]);
});

test('disable outlasts an edit, a return to the old prompt and a new model, until it is undone', async () => {
  const rig = await trained();
  const [{ id }] = await chainsAt(rig, 'get_parcel');
  await rig.cli('disable', id);
  const changes = [under(POLITE), under(POLITE, { body: { model: 'scripted-large' } })];
  for (const next of changes) {
    const steps = [...(await rig.round(60, next)), ...(await rig.round(20, next))];
    expect(steps.filter(({ served, tool }) => served && tool === 'send_parcel')).toEqual([]);
    expect(await play(rig, next)).toEqual(['served', 'disabled', 'served']);
  }

  const later = (await chainsAt(rig, 'get_parcel')).find((chain) => chain.id !== id);
  await rig.cli('enable', later.id);
  await rig.sync();
  for (const next of changes) expect(await play(rig, next)).toEqual(SERVED);
  await rig.cli('disable', later.id);
  expect(await play(rig, under(policy(30)))).toEqual(['served', 'disabled', 'served']);
});

test('a pin outlasts an edit, also of a prompt with input in it', async () => {
  const rig = await rigForTest(budgets(0.1));
  const told = (rules: string, run: () => Run) => (): Run => ({
    ...run(),
    system: `${PROMPT}\nStaff number: ${plots.id('E')}\n${rules}`,
  });
  const mixed = () => (plots.next() < 0.5 ? plots.find() : plots.move(5));
  await rig.train(told('Be brief.', plots.find));
  const [{ id, revision }] = (await rig.report('chains')).chains;
  await rig.train(told('Be brief.', mixed));
  await rig.cli('rollback', id, '--to', String(revision));

  for (let round = 0; round < 3; round += 1) await rig.round(50, told('Be polite.', mixed));
  const moving = told('Be polite.', () => plots.move(5));
  expect(await servedSteps(rig, moving)).toEqual([false]);
  expect(await play(rig, told('Be polite.', plots.find))).toEqual(['served']);

  const heir = (await rig.report('chains')).chains.find((chain) => chain.id !== id);
  expect(heir.pinned).toBe(true);
  await rig.cli('unpin', heir.id);
  await rig.train(told('Be polite.', mixed));
  expect(await play(rig, moving)).toEqual(['served']);
});
