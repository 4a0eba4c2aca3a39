// Decides when a chain's program is fitted again. Testing a program on new cases is cheap, and fitting one is not.
//
// A fit is due when the surprises have grown by a share. So the work grows no faster than the cases, a chain that is right
// is left alone, and something new in a chain that was always right is learned at once.

import type { Settings } from '../../runtime/core/settings.js';
import type { Progress, Surprises } from '../certification/evidence.js';

const NONE: Surprises = { cases: 0, surprises: 0 };

const sum = (a: Surprises, b: Surprises): Surprises => ({
  cases: a.cases + b.cases,
  surprises: a.surprises + b.surprises,
});

export function progressAfter(progress: Progress | undefined, tested: Surprises): Progress | undefined {
  return progress && { ...progress, since: sum(progress.since, tested) };
}

/** `cases` is how many the new program was fitted on. */
export function progressAtFit(progress: Progress | undefined, cases: number, now: number): Progress {
  const { before = NONE, since = NONE, lastShare = 1 } = progress ?? {};
  const share = since.cases ? since.surprises / since.cases : 1;
  return {
    fittedAt: now,
    before: { cases, surprises: before.surprises + since.surprises },
    since: NONE,
    lastShare: share,
    stalled: since.cases > 0 && share >= lastShare,
  };
}

export function fitIsDue(progress: Progress | undefined, now: number, { fits }: Settings): boolean {
  if (!progress) return true;
  const { before, since, stalled, fittedAt } = progress;
  const isSmall = before.cases < fits.smallChain;
  // Confidence and ranges sharpen with more cases, even if none of them is a surprise.
  if (since.cases >= (isSmall ? fits.growth : fits.growthWithoutSurprise) * before.cases) return true;
  if (since.surprises && now - fittedAt > fits.longestWaitMs) return true;
  const growth = stalled && !isSmall ? fits.growthIfStalled : fits.growth;
  return since.surprises >= Math.max(fits.leastSurprises, growth * before.surprises);
}
