// Turns a forest's votes into confidence, by how votes on rows that the trees had not seen turned out.
import { type Calibration, confidenceOf } from '../../runtime/core/chain/forest.js';

export interface Vote {
  vote: number;
  right: boolean;
}

/** Spaced so that an even prior over them is Jeffreys' prior on the share of misses that no fact explains. */
const CEILINGS = Array.from({ length: 30 }, (_, index) => 1 - ((index + 0.5) / 50) ** 2);
const BOLDNESS = [1, 1.3, 1.7, 2.2];
/** Only votes that might be served say how far to trust those. */
const LEAST_VOTE = 0.5;

/** The mean of the calibrations, each weighed by how well it explains the votes. */
export function calibrate(votes: Vote[]): Calibration {
  const telling = votes.filter(({ vote }) => vote >= LEAST_VOTE);
  const options = CEILINGS.flatMap((ceiling) => BOLDNESS.map((boldness) => ({ ceiling, boldness })));
  const logs = options.map((option) =>
    telling.reduce((sum, { vote, right }) => sum + Math.log(Math.abs(Number(!right) - confidenceOf(vote, option))), 0),
  );
  const best = Math.max(...logs);
  const weights = logs.map((log) => Math.exp(log - best));
  const total = weights.reduce((sum, weight) => sum + weight);
  const mean = (key: keyof Calibration): number =>
    Number((options.reduce((sum, option, i) => sum + option[key] * (weights[i] as number), 0) / total).toFixed(4));
  return { ceiling: mean('ceiling'), boldness: mean('boldness') };
}
