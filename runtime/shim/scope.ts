// Names the scope that a request's credentials own: `key-HASH` for the provider's key, or `key-none`, and then
// `+SOURCE=HASH` for each other credential. So the names alone show what keeps two callers apart.

import { digest } from '../core/digest.js';
import { credentialsOf } from './credentials.js';

const HASH_LENGTH = 12;
const OWNED = /^key-(none|[\da-f]{12})(\+|$)/;

/** The store shortens a name of over 500 characters, so further sources share one hash. */
const MOST_SOURCES = 6;
/** Any other name of a source is not written down, since it may itself be a secret. */
const PLAIN_SOURCE = /^(?!.*\d.*\d.*\d)[\w.:-]{1,48}$/;
const UNNAMED = 'others';

export function scopeOf(call: { url: URL; headers: Headers }, salt: string, notCredentials?: string[]): string {
  const { keys, others } = credentialsOf(call.url, call.headers, notCredentials);
  const hash = (text: string): string => digest(salt + text, HASH_LENGTH);
  const named = others.filter(({ source }) => PLAIN_SOURCE.test(source)).slice(0, MOST_SOURCES);
  const unnamed = others.filter((other) => !named.includes(other));
  const parts = [
    // Earlier releases gave the hash of no keys to callers with any other credential too, so it is not used again.
    `key-${keys.length ? hash(keys.join('\n')) : 'none'}`,
    ...named.map(({ source, value }) => `${source}=${hash(value)}`),
    ...(unnamed.length ? [`${UNNAMED}=${hash(JSON.stringify(unnamed))}`] : []),
  ];
  return parts.join('+');
}

export const isOwnedByCredential = (scope: string): boolean => OWNED.test(scope);

/** The sources, other than the provider's key, that have more than one value among these scopes. */
export function differingSources(scopes: string[]): string[] {
  const parts = new Set(scopes.flatMap((scope) => scope.split('+').slice(1)));
  const sources = [...parts].map((part) => part.slice(0, part.indexOf('='))).sort();
  return [...new Set(sources.filter((source, index) => source === sources[index + 1]))];
}
