// Gets a message's embedding, once, and never later than the deadline.

import { digest } from '../core/json.js';
import { Recent } from '../core/memo.js';
import { SETTINGS } from '../core/settings.js';
import type { Home } from './home.js';
import { ask, decodeVector } from './link.js';

export type Embed = (text: string) => Promise<ArrayLike<number>>;
/** Gives nothing if no embedding can be had. */
export type TryEmbed = (text: string) => Promise<Float32Array | undefined>;

function within(ms: number, obtain: (text: string) => Promise<ArrayLike<number> | undefined>): TryEmbed {
  const known = new Recent<Float32Array>(500);
  return async (text) => {
    const key = digest(text);
    if (known.get(key)) return known.get(key);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), ms);
    });
    const vector = await Promise.race([obtain(text).catch(() => undefined), late]);
    clearTimeout(timer);
    return vector?.length === SETTINGS.embeddingSize ? known.set(key, Float32Array.from(vector)) : undefined;
  };
}

export function embedderFor(home: Home, given: Embed | undefined): TryEmbed {
  return within(SETTINGS.embedDeadlineMs, async (text) => {
    if (given) return given(text);
    const encoded = await ask<string | null>(home, { op: 'embed', text }, SETTINGS.embedDeadlineMs);
    return encoded ? decodeVector(encoded) : undefined;
  });
}

/** For answers that must not depend on whether a daemon runs, or on how busy the machine is. */
export function fixedEmbedder(given: Embed | undefined): TryEmbed {
  return within(SETTINGS.frozenEmbedDeadlineMs, async (text) => given?.(text));
}
