// Reads logs that hold a run in each value, in the format of OpenAI Chat Completions.

import * as z from 'zod';
import type { JsonObject } from '../../runtime/core/json.js';
import { isObject } from '../../runtime/core/json.js';
import type { Message } from '../../runtime/core/messages/message.js';
import { tooDeep } from '../../runtime/core/text/structure.js';
import { readChat } from '../../runtime/protocols/chat.js';
import { partsOf } from '../../runtime/protocols/wire.js';
import type { RunFormat } from './format.js';
import type { LoggedMessage, Run } from './run.js';
import { instruction, TOO_DEEP } from './run.js';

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
  messages: z.array(messageSchema),
});

function read(value: JsonObject): Run {
  if (tooDeep(value)) throw new Error(TOO_DEEP);
  const { data, error } = runSchema.safeParse(value);
  if (!data) throw new Error(`${z.core.toDotPath(error.issues[0]?.path ?? [])}: ${error.issues[0]?.message}`);
  const request = readChat({ tools: data.tools, messages: data.messages });
  // A request has its system prompt apart, so the parts of that are put back in their places.
  const spoken = request.messages.values();
  const messages = data.messages.map(
    ({ role, content }): LoggedMessage =>
      role === 'system' || role === 'developer' ? instruction(partsOf(content)) : (spoken.next().value as Message),
  );
  return {
    agent: data.agent ?? undefined,
    task: data.task ?? undefined,
    model: data.model ?? undefined,
    tools: data.tools ? request.tools : undefined,
    messages,
  };
}

export const CHAT_RUNS: RunFormat = {
  unit: 'run',
  help: [
    'a conversation a line, in the format of OpenAI Chat Completions, the oldest first:',
    '{"messages": [...], "tools": [...], "model": "...", "agent": "..."}',
    'Only "messages" is required',
  ],
  shape: 'an object with "messages"',
  recognises: (value) => value.messages !== undefined,
  read,
};
