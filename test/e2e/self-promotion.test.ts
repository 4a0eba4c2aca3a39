import { expect, test } from 'vitest';
import { depot } from './depot.js';
import { PATIENTLY, rigForTest, type Step, wrongs } from './kit.js';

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
