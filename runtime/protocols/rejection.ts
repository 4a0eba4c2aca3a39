// Reads an error response for whether the provider found fault with the request itself.
import { digest } from '../core/digest.js';
import { at, parseJson } from '../core/json.js';
import type { Rejection } from '../core/messages/request.js';

/** A missing item or response gives 404. Other statuses are about the key, the rate, the size or the server. */
const STATUSES = [400, 404, 422];
/** A history is as long whoever made its turns. */
const TOO_LONG = /context_length_exceeded|prompt is too long|exceeds the maximum number of tokens/;
const CHARACTERS_READ = 2000;
const WORDS_COMPARED = 12;

export function rejectionIn(status: number, text: string): Rejection | undefined {
  if (!STATUSES.includes(status) || TOO_LONG.test(text)) return undefined;
  const body = parseJson(text);
  const message = at(body, ['error', 'message']) ?? at(body, ['message']) ?? text;
  // Ids and positions differ from one request to the next, so only the words without a digit are compared.
  const tokens = String(message).slice(0, CHARACTERS_READ).split(/\W+/);
  const words = tokens.filter((token) => !/\d/.test(token)).slice(0, WORDS_COMPARED);
  return { status, cause: digest(`${status} ${words.join(' ')}`, 8) };
}
