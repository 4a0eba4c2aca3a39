// What was seen in some input: the features in each channel, and the extent of each number.

import { fingerprint } from '../digest.js';
import { ID_KEYS } from '../languages/english.js';
import { obtain } from '../memo.js';
import { READING } from '../settings.js';
import type { Channel } from './channel.js';

/** The numbers that were seen under one name. */
export interface Extent {
  first: number;
  low: number;
  high: number;
}

export class Observation {
  /** By the channel's name. */
  readonly channels = new Map<string, { channel: Channel; features: Set<string> }>();
  readonly numbers = new Map<string, Extent>();

  /** A channel with no features is still opened, so that support learns that it is always empty. */
  add(channel: Channel, features: Iterable<string>): void {
    const seen = obtain(this.channels, channel.name, () => ({ channel, features: new Set() }));
    for (const feature of features) seen.features.add(feature);
  }

  /** Notes the very value, and not its form. Past a few, no more are needed to show that they vary. */
  addExact(channel: Channel, value: string): void {
    const seen = this.channels.get(channel.name)?.features.size ?? 0;
    if (seen < READING.mostExactValues) this.add(channel, [fingerprint(value).toString(36)]);
  }

  measure(name: string, number: number): void {
    if (!this.numbers.has(name) && ID_KEYS.some((key) => key.test(name))) return;
    this.#extend(name, { first: number, low: number, high: number });
  }

  include(other: Observation): void {
    for (const { channel, features } of other.channels.values()) this.add(channel, features);
    for (const [name, extent] of other.numbers) this.#extend(name, extent);
  }

  #extend(name: string, added: Extent): void {
    const { first, low, high } = this.numbers.get(name) ?? added;
    this.numbers.set(name, { first, low: Math.min(low, added.low), high: Math.max(high, added.high) });
  }
}

/** For each run, under its first part: the parts that have been merged so far, and their union. */
const unions = new WeakMap<Observation, { merged: Observation[]; union: Observation }>();

/** Merging fewer parts than this again is cheaper than keeping their union. */
const FEWEST_PARTS_KEPT = 8;

/**
 * Adds the observations of a run's results to `seen`. Each step of a run has the parts of the step before it and a few
 * more, so their union is kept and extended.
 */
export function includeAll(seen: Observation, parts: Observation[]): void {
  const [first] = parts;
  if (first && parts.length >= FEWEST_PARTS_KEPT) {
    const kept = unions.get(first) ?? { merged: [], union: new Observation() };
    unions.set(first, kept);
    if (kept.merged.every((part, index) => part === parts[index])) {
      for (const part of parts.slice(kept.merged.length)) kept.union.include(part);
      kept.merged = parts;
      seen.include(kept.union);
      return;
    }
  }
  for (const part of parts) seen.include(part);
}
