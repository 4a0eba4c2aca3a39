// Turns a forest's votes into confidence, by how votes on cases that the trees had not seen turned out.

import type { Calibration } from '../../runtime/core/chain/forest.js';
import { confidenceOf } from '../../runtime/core/chain/forest.js';
import { sumBy } from '../../runtime/core/group.js';
import type { Settings } from '../../runtime/core/settings.js';

export interface Vote {
  vote: number;
  right: boolean;
}

/** The posterior mean over a grid of calibrations: each is weighed by how well it explains the votes. */
export function calibrate(votes: Vote[], { forest }: Settings): Calibration {
  // The ceilings are spaced so that an even prior over them is Jeffreys' prior on the share of misses that no fact explains.
  const ceilings = Array.from(
    { length: forest.ceilings },
    (_, index) => 1 - ((index + 0.5) * forest.ceilingSpacing) ** 2,
  );
  const grid = ceilings.flatMap((ceiling) => forest.exponents.map((exponent) => ({ ceiling, exponent })));
  const telling = votes.filter(({ vote }) => vote >= forest.leastCalibratedVote);
  const logLikelihoods = grid.map((calibration) =>
    sumBy(telling, ({ vote, right }) => {
      const confidence = confidenceOf(vote, calibration);
      return Math.log(right ? confidence : 1 - confidence);
    }),
  );
  const highest = Math.max(...logLikelihoods);
  const weighted = grid.map((calibration, index) => ({
    ...calibration,
    weight: Math.exp((logLikelihoods[index] as number) - highest),
  }));
  const total = sumBy(weighted, ({ weight }) => weight);
  const mean = (key: keyof Calibration): number =>
    Number((sumBy(weighted, (option) => option[key] * option.weight) / total).toFixed(4));
  return { ceiling: mean('ceiling'), exponent: mean('exponent') };
}
