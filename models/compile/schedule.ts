// Decides when a chain's program is fitted again. Testing a program on new cases is cheap, and fitting one is not.
//
// A fit is due when the surprises have grown by a share, or the traffic has while surprises keep coming. So the work grows
// no faster than the traffic, a chain that is right is left alone, and something new in a chain that was always right is
// learned at once.

import type { Settings } from '../../runtime/core/settings.js';
import type { Progress, Surprises } from '../certification/evidence.js';

const NONE: Surprises = { cases: 0, steps: 0, surprises: 0 };

const sum = (a: Surprises, b: Surprises): Surprises => ({
  cases: a.cases + b.cases,
  steps: a.steps + b.steps,
  surprises: a.surprises + b.surprises,
});

export function progressAfter(progress: Progress | undefined, tested: Surprises): Progress | undefined {
  return progress && { ...progress, since: sum(progress.since, tested) };
}

/** Once cases are retired, what takes their place is all new. The surprises of the chain's youth must not delay its fit. */
export function progressAtRestart(progress: Progress | undefined): Progress | undefined {
  return progress && { ...progress, before: NONE, since: NONE };
}

export function progressAtFit(
  progress: Progress | undefined,
  fittedOn: Pick<Surprises, 'cases' | 'steps'>,
  now: number,
): Progress {
  const { before = NONE, since = NONE, lastShare = 1 } = progress ?? {};
  // A served chain's cases are mostly the hard ones, so its share among them would rise as the program got better.
  const share = since.steps ? since.surprises / since.steps : 1;
  return {
    fittedAt: now,
    before: { cases: fittedOn.cases, steps: fittedOn.steps, surprises: before.surprises + since.surprises },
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
  if (since.surprises < fits.leastSurprises) return false;
  const hasRoomToImprove = since.surprises >= fits.surprisesWorthAFit * since.steps;
  return since.surprises >= growth * before.surprises || (hasRoomToImprove && since.steps >= growth * before.steps);
}
