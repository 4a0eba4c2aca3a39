import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cover, DAY, MINUTE } from '../../daemon/store/tallies.js';

test('any period of whole minutes is covered exactly, by at most five stretches', () => {
  const minute = fc.integer({ min: 0, max: (40 * DAY) / MINUTE }).map((minutes) => minutes * MINUTE);
  const covered = fc.property(minute, minute, (from, length) => {
    const stretches = cover(from, from + length);
    expect(stretches.length).toBeLessThanOrEqual(5);
    let reached = from;
    for (const [span, first, last] of stretches) {
      expect([first, first % span, last % span]).toEqual([reached, 0, 0]);
      reached = last;
    }
    expect(reached).toBe(from + length);
  });
  fc.assert(covered, { seed: 1, numRuns: 500 });
});
