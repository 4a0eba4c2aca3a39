// Gets a message's embedding, once, and never later than the deadline.
import type { Home } from './home/home.js';
import { ask, decodeVector } from './home/link.js';
import { digest } from './json.js';
import { Recent } from './memo.js';
import { SETTINGS } from './settings.js';

export type Embed = (text: string) => Promise<ArrayLike<number>>;

export function embedderFor(home: Home, given: Embed | undefined): (text: string) => Promise<Float32Array | undefined> {
  const known = new Recent<Float32Array>(500);
  const obtain = async (text: string): Promise<Float32Array | undefined> => {
    if (given) return Float32Array.from(await given(text));
    const encoded = await ask<string | null>(home, { op: 'embed', text }, SETTINGS.embedDeadlineMs);
    return encoded ? decodeVector(encoded) : undefined;
  };
  return async (text) => {
    const key = digest(text);
    if (known.get(key)) return known.get(key);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), SETTINGS.embedDeadlineMs);
    });
    const vector = await Promise.race([obtain(text).catch(() => undefined), late]);
    clearTimeout(timer);
    return vector?.length === SETTINGS.embeddingSize ? known.set(key, vector) : undefined;
  };
}
