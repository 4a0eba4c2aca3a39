import { expect, test } from 'vitest';
import { depot } from './depot.js';
import { budgets, dice, PATIENTLY, rigForTest, type Step, say, verdicts, wrongs } from './kit.js';

const { find } = depot();

test('with no set-up and no command, a read comes to be served', async () => {
  const rig = await rigForTest({}, { daemon: 'autostart' });
  const steps: Step[] = [];
  async function servesNext(): Promise<boolean> {
    steps.push(...(await rig.play(find())));
    return steps.some(({ served }) => served);
  }
  await expect.poll(servesNext, { ...PATIENTLY, interval: 25 }).toBe(true);
  expect(wrongs(steps)).toBe(0);
  await expect
    .poll(() => rig.report('stats'), PATIENTLY)
    .toMatchObject({ steps: steps.length, served: 1, chains: [{ state: 'promoted' }] });
});

test('at the default budgets, and with no `sync`, that takes at most 400 calls', async () => {
  // Every step is flushed at once.
  const rig = await rigForTest({ embeddings: false }, { settings: { flushCharacters: 0 } });
  const steps: Step[] = [];
  while (steps.length < 400 && !steps.at(-1)?.served) {
    steps.push(...(await rig.play(find())));
    // This is what a daemon does in the background. It does it twice a second for an agent that makes ten calls in one.
    if (steps.length % 5 === 0) await rig.engine().ingest().then(rig.engine().learn);
  }
  expect(steps.at(-1)?.how).toBe('served');
  expect(wrongs(steps)).toBe(0);
});

test('a router whose examples are sent as earlier turns is learned', async () => {
  const rig = await rigForTest(budgets(0.2));
  const { int, pick } = dice(3);
  const examples = [
    ['My parcel is late', 'delivery'],
    ['I was charged twice', 'billing'],
  ].flatMap(([asked, label]) => [
    { role: 'user', content: asked },
    { role: 'assistant', content: label },
  ]);
  function route() {
    const [thing, label] = pick([
      ['parcel', 'delivery'],
      ['invoice', 'billing'],
    ]);
    const history = [...examples, { role: 'user', content: `Please look into ${thing} X-${int(10_000, 99_999)}` }];
    return rig.ask({ system: 'Name the queue.', user: '', tools: [], moves: [] }, history, say(label));
  }
  const steps = [];
  for (let round = 0; round < 8; round += 1) {
    for (let run = 0; run < 20; run += 1) steps.push(await route());
    await rig.sync();
  }
  expect(verdicts(steps.slice(-20))).toEqual(Array(20).fill('served'));
  expect(wrongs(steps)).toBe(0);
});
