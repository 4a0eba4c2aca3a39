// How long savings take to come, with one seed. `npm run bench -- waits` has more.
import { expect, test } from 'vitest';
import { cleanRunsNeeded } from '../../models/certify/certificate.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { runsAfterHarmlessEdit, runsBeforeCleanWrite, runsBesideNoise, wrongWritesAfterEdit } from './waits.mjs';

test('a read that never misses is served within 80 runs beside a noisy one', async () => {
  expect(await runsBesideNoise(1)).toBeLessThanOrEqual(80);
});

test.each([0.05, 0.01])(
  'a clean write is served within 1.25 times the runs that the test needs, at %d',
  async (budget) => {
    const needed = cleanRunsNeeded({ name: 'write', kind: 'write', budget }, SETTINGS);
    expect(await runsBeforeCleanWrite(1, budget)).toBeLessThanOrEqual(1.25 * needed);
  },
);

test('four fifths of the savings are back within 120 runs of a harmless edit of the prompt', async () => {
  expect(await runsAfterHarmlessEdit(1)).toBeLessThanOrEqual(120);
});

test.each([false, true])(
  'an edit that changes behaviour costs at most 12 wrong writes (hidden: %s)',
  async (hidden) => {
    expect(await wrongWritesAfterEdit(2, { hidden })).toBeLessThanOrEqual(12);
  },
);
