// The confidence thresholds at which a rule may be served, and the choice among them.

import type { Settings } from '../../runtime/core/settings.js';

const ROUNDING = 1e-9;

/** The loosest threshold that lets no larger doubt through. */
export function thresholdFor(doubt: number, { certification }: Settings): number {
  return certification.thresholds.findLast((threshold) => 1 - threshold <= doubt + ROUNDING) ?? 1;
}

/** From the strictest. */
export function thresholdsFor(budget: number, settings: Settings): number[] {
  const { thresholds, mostDoubtPerBudget } = settings.certification;
  const loosest = thresholdFor(mostDoubtPerBudget * budget, settings);
  return thresholds.filter((threshold) => threshold >= loosest);
}

/** The threshold at which a pool is most likely to pass: strict enough to be clean, loose enough to have cases. */
export function mainThreshold(budget: number, settings: Settings): number {
  const { mainDoubtPerBudget, leastMainDoubt, mostDoubtPerBudget } = settings.certification;
  const doubt = Math.max(mainDoubtPerBudget * budget, Math.min(leastMainDoubt, mostDoubtPerBudget * budget));
  return thresholdFor(doubt, settings);
}

/**
 * The loosest threshold that passes, by fixed-sequence testing. The chance of a false pass is shared out in advance among
 * three starts. A threshold that passes hands its share on to the next, and one that fails loses it.
 *
 * `recent` holds the confidences of the recent traffic. The main start moves past the thresholds that would serve no more
 * of it, so that the trials from a rule's unsure youth count too.
 */
export function loosestPassing(
  budget: number,
  recent: number[],
  passes: (threshold: number, share: number) => boolean,
  settings: Settings,
): number | undefined {
  const { mainShare, otherStarts } = settings.certification;
  const main = mainThreshold(budget, settings);
  const others = otherStarts.map((factor) => thresholdFor((1 - main) * factor, settings));
  const servesNoMore = (threshold: number): boolean =>
    !recent.some((confidence) => confidence >= threshold && confidence < main);
  const start = thresholdsFor(budget, settings).findLast(servesNoMore);
  let passed: number | undefined;
  let share = 0;
  for (const threshold of thresholdsFor(budget, settings)) {
    if (threshold === start) share += mainShare;
    if (others.includes(threshold)) share += (1 - mainShare) / others.length;
    if (share && passes(threshold, share)) passed = threshold;
    else share = 0;
  }
  return passed;
}
