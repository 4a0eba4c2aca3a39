// Replies that are JSON: how to find the value in one, and how to write a value as the model would.
import * as z from 'zod';
import { type Json, parseJson } from '../json.js';

export interface JsonReply {
  value: Json;
  /** The JSON text, and the code fence that stands before and after it, if any. */
  body: string;
  before: string;
  after: string;
}

/** How the model lays out a JSON reply: what stands around it, and its spacing. */
export const layoutSchema = z.object({
  before: z.string(),
  after: z.string(),
  indent: z.string(),
  spaced: z.boolean(),
});
export type Layout = z.infer<typeof layoutSchema>;

const COMPACT: Layout = { before: '', after: '', indent: '', spaced: false };
const STRING_OR_SEPARATOR = /"(?:[^"\\]|\\.)*"|[:,]/g;

/** Nothing unless the text is a JSON object or list, bare or in a code fence. */
export function jsonReply(text: string): JsonReply | undefined {
  const whole = text.trim();
  const before = /^```\w*\s*/.exec(whole)?.[0] ?? '';
  if (before && !whole.endsWith('```')) return undefined;
  const body = before ? whole.slice(before.length, -3).trimEnd() : whole;
  const value = /^[[{]/.test(body) ? parseJson(body) : undefined;
  return value === undefined ? undefined : { value, before, body, after: whole.slice(before.length + body.length) };
}

export function layoutOf({ before, after, body }: JsonReply): Layout {
  return { before, after, indent: /\n([ \t]+)/.exec(body)?.[1] ?? '', spaced: /^[^"]*"[^"]*"[:,] /.test(body) };
}

export function layOut(value: Json, { before, after, indent, spaced }: Layout = COMPACT): string {
  const body = JSON.stringify(value, null, indent);
  if (!spaced || indent) return before + body + after;
  return before + body.replace(STRING_OR_SEPARATOR, (found) => (found.length === 1 ? `${found} ` : found)) + after;
}
