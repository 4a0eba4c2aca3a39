// The pieces that wire formats have in common.
import * as z from 'zod';
import { isObject, type Json, type JsonObject, parseJson } from '../core/json.js';
import { Recent } from '../core/memo.js';
import type { Call, Turn } from '../core/messages/message.js';
import type { WireResponse } from './protocol.js';

export const text = z.string().nullish();
export const count = z.number().nullish();
export const json = z.custom<Json>().optional();
export const content = z.union([z.string(), z.array(z.object({ type: z.string(), text }))]).nullish();

export function textOf(given: z.infer<typeof content>): string {
  return typeof given === 'string' ? given : (given ?? []).map((part) => part.text ?? '').join('\n');
}

export function holdsOnlyText(given: z.infer<typeof content>): boolean {
  return !Array.isArray(given) || given.every(({ type }) => /^(input_|output_)?text$/.test(type));
}

/** Arguments that are not JSON stay text, which no chain gives. */
export function argumentsIn(given: string | null | undefined): Json {
  return parseJson(given || '{}') ?? given ?? '';
}

/** Text beside a call is left out, as it is from a served call. */
export function turnWith(text: string, calls: Call[]): Turn {
  return { role: 'assistant', text: calls.length ? '' : text, calls };
}

/** The neutral model has no flag for a failed call: chains know one by its text. */
export function failure(text: string): string {
  return `Error: ${text}`;
}

const lists = new Recent<string[]>(100);
const namesIn = (names: string): string[] => lists.obtain(names, () => names.split(/\s+/));

/** An object less the fields in `names`, which are separated by spaces. */
export function without(value: Json | undefined, names: string): JsonObject {
  const dropped = namesIn(names);
  return Object.fromEntries(Object.entries(isObject(value) ? value : {}).filter(([name]) => !dropped.includes(name)));
}

/** Names the first of these fields that the request sets. */
export function providerOnly(body: JsonObject, names: string): string | undefined {
  const found = namesIn(names).find((name) => body[name]);
  return found && `${found}: only the provider can honour it`;
}

export const NOT_TEXT = 'content other than text';
export const NOT_FUNCTION = 'tools: one of them is not a plain function';
export const PREFILLED = 'the last message is the start of the answer';

export function whole(id: string, body: unknown): WireResponse {
  return { id, type: 'application/json', body: JSON.stringify(body) };
}

export function streamed(id: string, events: (object | string)[], { named = false } = {}): WireResponse {
  const lines = events.map((event) => {
    if (typeof event === 'string') return `data: ${event}\n\n`;
    return `${named && 'type' in event ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
  });
  return { id, type: 'text/event-stream', body: lines.join('') };
}
