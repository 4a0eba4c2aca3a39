import { expect, test } from 'vitest';
import { fitIsDue, progressAfter, progressAtFit, progressAtRestart } from '../../models/compile/schedule.js';
import { SETTINGS } from '../../runtime/core/settings.js';

const FITTED_ON = { cases: 2000, steps: 4000 };

/** A chain of which half the cases were surprises, and whose last fit helped. */
const afterHardYouth = progressAtFit(
  progressAfter(progressAtFit(undefined, { cases: 10, steps: 10 }, 0), { cases: 2000, steps: 4000, surprises: 1000 }),
  FITTED_ON,
  0,
);

const isDue = (progress, since) => fitIsDue(progressAfter(progress, since), 0, SETTINGS);

test('a served chain is fitted again as its traffic grows, but only while it is still surprised', () => {
  expect(isDue(afterHardYouth, { cases: 90, steps: 900, surprises: 60 })).toBe(false);
  expect(isDue(afterHardYouth, { cases: 110, steps: 1100, surprises: 70 })).toBe(true);
  expect(isDue(afterHardYouth, { cases: 110, steps: 3000, surprises: 10 })).toBe(false);
});

test('a fit has helped if fewer steps are surprises, even though more of the cases are', () => {
  const stalledAfter = (since) => progressAtFit(progressAfter(afterHardYouth, since), FITTED_ON, 0).stalled;
  expect(stalledAfter({ cases: 300, steps: 3000, surprises: 250 })).toBe(false);
  expect(stalledAfter({ cases: 300, steps: 300, surprises: 250 })).toBe(true);
});

test('after a rule is retired, a few surprises call for a fit, however many came before', () => {
  const few = { cases: 8, steps: 80, surprises: 5 };
  expect(isDue(afterHardYouth, few)).toBe(false);
  expect(isDue(progressAtFit(progressAtRestart(afterHardYouth), FITTED_ON, 0), few)).toBe(true);
});
