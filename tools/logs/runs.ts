// Reads one run, in the format of OpenAI Chat Completions.
import * as z from 'zod';
import { isObject, parseJson } from '../../runtime/core/json.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { tooDeep } from '../../runtime/core/text/structure.js';

const text = z.string().nullish();

/** Loggers often keep a call's arguments, or a tool's result, as the value that the text stands for. */
const asText = (value: unknown): unknown => (isObject(value) ? JSON.stringify(value) : value);

const callSchema = z.object({
  id: text,
  function: z.object({ name: z.string().min(1), arguments: z.preprocess(asText, text).optional() }),
});

const contentSchema = z.union(
  [z.string(), z.array(z.object({ type: z.string(), text }))],
  'expected a string or a list of parts',
);

const messageSchema = z.object({
  role: z.enum(['system', 'developer', 'user', 'assistant', 'tool']),
  content: z.preprocess(asText, contentSchema.nullish()).optional(),
  tool_call_id: text,
  tool_calls: z.array(callSchema).nullish(),
  function_call: z.null('only "tool_calls" is read').optional(),
});

const toolSchema = z.looseObject({ function: z.looseObject({ name: z.string(), description: text }) });

const runSchema = z.object({
  agent: text,
  /** Loggers use the name for other things too. */
  task: z.union([z.string(), z.number()]).nullish().catch(undefined),
  model: text,
  tools: z.array(toolSchema).nullish(),
  messages: z.array(messageSchema).max(SETTINGS.maxMessages, `more than ${SETTINGS.maxMessages}, which is the limit`),
});

export type LoggedMessage = z.infer<typeof messageSchema>;
export type LoggedTool = z.infer<typeof toolSchema>;
export type Run = z.infer<typeof runSchema>;
export type LoggedRun = Run & { line: number };

export const TOO_DEEP = `nested more than ${SETTINGS.maxNesting} levels deep`;

export const turnsOf = (messages: LoggedMessage[]): LoggedMessage[] =>
  messages.filter(({ role }) => role === 'assistant');

/** Gives the run, or what is wrong with it. */
export function parseRun(value: unknown): Run | string {
  if (Array.isArray(value)) return 'a JSON list, not one run';
  if (!isObject(value) || value.messages === undefined) return 'not an object with "messages", and not a span';
  if (tooDeep(value)) return TOO_DEEP;
  const { data, error } = runSchema.safeParse(value);
  if (!data) return `${z.core.toDotPath(error.issues[0]?.path ?? [])}: ${error.issues[0]?.message}`;

  const turns = turnsOf(data.messages);
  const calls = turns.flatMap(({ tool_calls }) => tool_calls ?? []);
  if (calls.some((call) => tooDeep(parseJson(call.function.arguments ?? '')))) return `arguments ${TOO_DEEP}`;
  const parts = turns.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  const foreign = parts.find(({ type }) => type !== 'text');
  return foreign ? `an assistant message has a "${foreign.type}" part, and only text is read` : data;
}
