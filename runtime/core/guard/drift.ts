// The drift test, a cumulative sum of log-likelihood ratios. The shim and the daemon keep it alike.
import { SETTINGS } from '../settings.js';

/** The score after one more observation, of which a share `doubt` was expected to miss. */
export function driftScore(score: number, doubt: number, missed: boolean): number {
  const stable = Math.min(Math.max(doubt, SETTINGS.leastDoubt), 0.99);
  const drifted = stable + SETTINGS.driftSize * (1 - stable);
  return Math.max(0, score + Math.log(missed ? drifted / stable : (1 - drifted) / (1 - stable)));
}
