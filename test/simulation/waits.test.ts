// How long savings take to come, with one seed. `npm run bench -- waits` has more.
import { expect, test } from 'vitest';
import { runsAfterHarmlessEdit, runsBesideNoise, wrongWritesAfterEdit } from './waits.mjs';

test('a read that never misses is served within 80 runs beside a noisy one', async () => {
  expect(await runsBesideNoise(1)).toBeLessThanOrEqual(80);
});

test('four fifths of the savings are back within 100 runs of a harmless edit of the prompt', async () => {
  expect(await runsAfterHarmlessEdit(1)).toBeLessThanOrEqual(100);
});

test.each([false, true])(
  'an edit that changes behaviour costs at most 12 wrong writes (hidden: %s)',
  async (hidden) => {
    expect(await wrongWritesAfterEdit(2, { hidden })).toBeLessThanOrEqual(12);
  },
);
