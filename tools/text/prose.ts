// Tells prose from labels and values, and quotes the start of a turn.
import { type Json, walk } from '../../runtime/core/json.js';
import { jsonReply } from '../../runtime/core/messages/json-reply.js';
import type { Turn } from '../../runtime/core/messages/message.js';

/** Fewer words than this are a label, a name or a date. */
const PROSE_WORDS = 6;
const EXCERPT_LENGTH = 80;

const words = new Intl.Segmenter('en', { granularity: 'word' });

export function isProse(value: Json): boolean {
  if (typeof value !== 'string') return false;
  let found = 0;
  for (const { segment, isWordLike } of words.segment(value.slice(0, 4 * EXCERPT_LENGTH))) {
    if (isWordLike && !/\d/.test(segment)) found += 1;
    if (found === PROSE_WORDS) return true;
  }
  return false;
}

/** Whether the reply, a field of a JSON reply, or an argument is prose. */
export function hasProse({ text, calls }: Turn): boolean {
  const values = calls.length ? calls.map(({ args }) => args) : [jsonReply(text)?.value ?? text];
  return walk(values).some(([, value]) => isProse(value));
}

/** The start of the reply, or of the calls' arguments. */
export function excerptOf({ text, calls }: Pick<Turn, 'text' | 'calls'>): string {
  const whole = calls.length ? calls.map(({ args }) => JSON.stringify(args)).join(' ') : text.replace(/\s+/g, ' ');
  const start = [...whole.trim().slice(0, 2 * EXCERPT_LENGTH + 1)];
  return (start.length > EXCERPT_LENGTH ? [...start.slice(0, EXCERPT_LENGTH - 1), '…'] : start).join('');
}
