import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { depot } from './depot.js';
import { rigForTest, type Step, wrongs } from './kit.js';

test('with no set-up and no command, a read that is called ten times a second is served within 400 calls', async () => {
  const rig = await rigForTest({}, { autostart: true });
  const { find } = depot();
  const steps: Step[] = [];
  while (steps.length < 400 && !steps.at(-1)?.served) {
    const [played] = await Promise.all([rig.play(find()), sleep(100)]);
    steps.push(...played);
  }
  expect(steps.at(-1)?.how).toBe('served');
  expect(wrongs(steps)).toBe(0);
  await expect
    .poll(() => rig.report('stats'), { timeout: 60_000 })
    .toMatchObject({ steps: steps.length, served: 1, chains: [{ state: 'promoted' }] });
});
