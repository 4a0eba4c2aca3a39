// Whether two replies say the same.
import { embed as localEmbed } from '../../models/embedder/embed.js';
import type { Embed } from '../../runtime/core/guard/guarded-step.js';
import { dot } from '../../runtime/core/inference/packed.js';
import { markOf, oppositesOf } from '../../runtime/core/languages/english.js';
import { turnKey } from '../../runtime/core/messages/identity.js';
import { jsonReply } from '../../runtime/core/messages/json-reply.js';
import { isValue, numberIn, tokenize } from '../../runtime/core/text/tokens.js';

export type Judge = (expected: string, actual: string) => boolean | Promise<boolean>;
export type ReplyCheck = 'exact' | 'meaning' | Judge;

const LEAST_SIMILARITY = 0.8;

/** What embeddings hardly tell apart. */
function factsOf(text: string) {
  const tokens = tokenize(text);
  const named = tokens.filter(
    ({ text }, index) => /^\p{Lu}./u.test(text) && /^[\p{L},]/u.test(tokens[index - 1]?.text ?? ''),
  );
  const values = tokens.filter(isValue).map(({ text }) => String(numberIn(text) ?? text.toLowerCase()));
  return {
    words: new Set(tokens.map(({ word }) => word)),
    names: named.map(({ word }) => word),
    values: [...new Set(values)].sort().join(' '),
    negated: tokens.some(({ word }) => markOf(word) === 'negation'),
  };
}

function conflict(expected: string, actual: string): boolean {
  const before = factsOf(expected);
  const after = factsOf(actual);
  const dropped = [...before.words].filter((word) => !after.words.has(word));
  return (
    before.values !== after.values ||
    before.negated !== after.negated ||
    (before.names.some((name) => !after.words.has(name)) && after.names.some((name) => !before.words.has(name))) ||
    dropped.some((word) =>
      oppositesOf(word).some((opposite) => after.words.has(opposite) && !before.words.has(opposite)),
    )
  );
}

/**
 * `exact` compares words, and JSON by value. `meaning` also passes prose whose embeddings are close, unless it differs in
 * a number, id, name or negation. A judge is asked only about replies that are not exactly the same.
 */
export async function sameReply(
  expected: string,
  actual: string,
  check: ReplyCheck = 'exact',
  embed: Embed = localEmbed,
): Promise<boolean> {
  if (typeof check !== 'function' && check !== 'exact' && check !== 'meaning')
    throw new TypeError(
      `Replies are checked by 'exact', 'meaning' or a function, and not by ${JSON.stringify(check)}.`,
    );
  const keyOf = (text: string): string => turnKey({ role: 'assistant', text, calls: [] });
  if (keyOf(expected) === keyOf(actual)) return true;
  if (typeof check === 'function') return (await check(expected, actual)) === true;
  if (check === 'exact' || [expected, actual].some((text) => !text.trim() || jsonReply(text))) return false;
  if (conflict(expected, actual)) return false;
  const a = Float32Array.from(await embed(expected));
  const b = Float32Array.from(await embed(actual));
  return dot(a, 0, b) / Math.sqrt(dot(a, 0, a) * dot(b, 0, b)) >= LEAST_SIMILARITY;
}
