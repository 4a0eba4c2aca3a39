// What a step does: call tools, reply in words, or reply with a JSON value.
import * as z from 'zod';
import { isObject, type Json } from '../json.js';
import type { Call, Turn } from '../messages/message.js';
import { exprSchema } from '../operators/index.js';
import type { Context } from '../operators/operator.js';

export const actionSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('calls'),
    /** With `each`, the call is made once for every element of that list, which `args` reads as `item`. */
    calls: z.array(z.object({ tool: z.string(), args: exprSchema, each: exprSchema.optional() })),
  }),
  z.object({ kind: z.literal('reply'), text: exprSchema }),
  z.object({ kind: z.literal('json'), value: exprSchema }),
]);
export type Action = z.infer<typeof actionSchema>;

/** How the model lays out a JSON reply: what stands around it, and its spacing. */
export const layoutSchema = z.object({
  before: z.string(),
  after: z.string(),
  indent: z.string(),
  spaced: z.boolean(),
});
export type Layout = z.infer<typeof layoutSchema>;

const COMPACT: Layout = { before: '', after: '', indent: '', spaced: false };

function layOut(value: Json, { before, after, indent, spaced }: Layout): string {
  const body = JSON.stringify(value, null, indent);
  const space = (found: string): string => (found.length === 1 ? `${found} ` : found);
  return before + (spaced && !indent ? body.replace(/"(?:[^"\\]|\\.)*"|[:,]/g, space) : body) + after;
}

export function toolsIn(action: Action): string[] {
  return action.kind === 'calls' ? [...new Set(action.calls.map(({ tool }) => tool))].sort() : [];
}

/** The turn that an action gives, its calls still without ids; nothing if a part of it has no value. */
export function perform(action: Action, context: Context, layout: Layout = COMPACT): Turn | undefined {
  if (action.kind !== 'calls') {
    const value = context.evaluate(action.kind === 'reply' ? action.text : action.value);
    const text = action.kind === 'json' && value !== undefined ? layOut(value, layout) : value;
    return typeof text === 'string' && text ? { role: 'assistant', text, calls: [] } : undefined;
  }
  const calls: Call[] = [];
  for (const { tool, args, each } of action.calls) {
    const items = each ? context.evaluate(each) : [undefined];
    if (!Array.isArray(items) || !items.length) return undefined;
    for (const item of items) {
      const value = context.evaluate(args, item);
      if (!isObject(value)) return undefined;
      calls.push({ id: '', name: tool, args: value });
    }
  }
  return calls.length ? { role: 'assistant', text: '', calls } : undefined;
}
