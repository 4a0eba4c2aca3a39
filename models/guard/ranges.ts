// Learns the range that each number of a rule's input may lie in.

import type { Support } from '../../runtime/core/chain/support.js';
import { isNumberInText } from '../../runtime/core/guard/channel.js';
import type { Extent } from '../../runtime/core/guard/observe.js';
import type { Kind } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import { READING } from '../../runtime/core/settings.js';

/** Drops the noise that floating point leaves in a sum. */
const rounded = (number: number): number => Number(number.toPrecision(12));

/** A margin never crosses zero: a negative amount is another thing than a small one. */
function widened(low: number, high: number, margin: number, { support }: Settings): [number, number] {
  const room = (high - low) * margin;
  const floor = low < 0 ? -Infinity : low / 2 ** (1 + support.halvingsPerMargin * margin);
  return [rounded(Math.max(floor, low - room)), rounded(high + room)];
}

/** Whether the newest numbers all lie above the oldest, or all below. */
function isCounter(numbers: number[], { support }: Settings): boolean {
  const count = Math.ceil(numbers.length * support.counterShare);
  const oldest = numbers.slice(0, count);
  const newest = numbers.slice(-count);
  return Math.min(...newest) > Math.max(...oldest) || Math.max(...newest) < Math.min(...oldest);
}

/** Whether numbers are ids or timestamps shows in all of them together. One huge number among amounts is an amount. */
function areIds(name: string, extents: Extent[]): boolean {
  const least = isNumberInText(name) ? 10 ** (READING.shortestNumericId - 1) : READING.largestQuantity;
  return (
    extents.every(({ high }) => Number.isInteger(high) && high >= least) ||
    extents.every(({ low }) => low >= READING.largestQuantity)
  );
}

/**
 * Where many numbers stop short of a point, a limit may lie there. So for writes and replies the margin is the mean gap
 * between cases, and shrinks as more come. A counter has no such limit.
 */
export function learnRanges(seen: Map<string, Extent[]>, kind: Kind, settings: Settings): Support['ranges'] {
  const ranges = new Map<string, [number, number]>();
  for (const [name, extents] of seen) {
    if (extents.length < settings.support.casesForRange || areIds(name, extents)) continue;
    const widest = settings.support.rangeMargin[kind];
    const shrinks =
      kind !== 'read' &&
      !isCounter(
        extents.map(({ first }) => first),
        settings,
      );
    const margin = shrinks ? Math.min(widest, 1 / extents.length) : widest;
    const low = Math.min(...extents.map((extent) => extent.low));
    const high = Math.max(...extents.map((extent) => extent.high));
    ranges.set(name, widened(low, high, margin, settings));
  }
  return Object.fromEntries(ranges);
}
