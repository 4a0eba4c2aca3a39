// What `stats` and `doctor` say of the promise.
import { expect, test } from 'vitest';
import { depot, withMove } from './depot.js';
import { budgets, type Rig, say, trainedRigs } from './kit.js';

const { find, id } = depot();
const finding = trainedRigs(budgets(0.05, 0.03), (rig) => rig.train(find));
const checkOf = async (rig: Rig) => (await rig.report('doctor')).checks.find(({ check }) => check === 'promise');

test('a healthy agent with few audits is shown to be within its budget by all its trials', async () => {
  const rig = await finding();
  await rig.round(60, find);
  const { promise, agreement } = await rig.report('stats');
  expect(agreement[0].wrongAtMost).toBeGreaterThan(0.2);
  expect(promise).toMatchObject([{ kind: 'read', status: 'shown', audits: { missed: 0 }, evidence: { bestGuess: 0 } }]);
  const text = await rig.cli('stats');
  expect(text).toContain('The promise is holding');
  expect(Number(/wrong at most ([\d.]+)%/.exec(text)?.[1])).toBeLessThanOrEqual(5);
  expect(await checkOf(rig)).toMatchObject({ status: 'ok', message: expect.stringContaining('is holding') });
});

test('an agent whose audits miss too often gets a warning, with commands that work', async () => {
  const rig = await finding();
  await rig.configure(budgets(0.05, 1));
  let runs = 0;
  await rig.round(64, () => (++runs % 16 === 8 ? withMove(find(), 0, say(`Ask at desk ${id('D')}.`)) : find()));
  expect(await rig.cli('stats')).toContain('The promise may not be holding');
  const { status, message } = await checkOf(rig);
  expect(status).toBe('warning');
  expect(message).toMatch(/may be over their budget of 5%: \d of \d+ audits missed/);
  const [log = [], disable = []] = Array.from(message.matchAll(/`wellworn ([^`]+)`/g), ([, words]) => words.split(' '));
  expect(await rig.cli(...log)).toContain('the chain differed');
  await rig.cli(...disable);
  expect((await rig.report('stats')).promise).toMatchObject([{ status: 'over', evidence: null }]);
});
