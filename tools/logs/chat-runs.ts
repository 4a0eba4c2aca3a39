// Reads logs that hold a run in each value, in the format of OpenAI Chat Completions.

import * as z from 'zod';
import type { JsonObject } from '../../runtime/core/json.js';
import { isObject } from '../../runtime/core/json.js';
import type { Message } from '../../runtime/core/messages/message.js';
import { isRefusal } from '../../runtime/core/messages/message.js';
import { readChat } from '../../runtime/protocols/chat.js';
import { partsOf } from '../../runtime/protocols/wire.js';
import type { RunFormat } from './format.js';
import type { LoggedMessage, Run } from './run.js';
import { instruction, UNFINISHED } from './run.js';
import type { Skip } from './skips.js';

const text = z.string().nullish();

/** Loggers often keep a call's arguments, or a tool's result, as the value that the text stands for. */
const asText = (value: unknown): unknown => (isObject(value) ? JSON.stringify(value) : value);

const callSchema = z.object({
  id: text,
  function: z.object({ name: z.string().min(1), arguments: z.preprocess(asText, text).optional() }),
});

const contentSchema = z.union(
  [z.string(), z.array(z.object({ type: z.string(), text, refusal: text }))],
  'expected a string or a list of parts',
);

/** Why the model stopped. It is no part of a message, so loggers put it where they like. */
const ending = { finish_reason: text.catch(undefined), stop_reason: text.catch(undefined) };

const messageSchema = z.object({
  role: z.enum(['system', 'developer', 'user', 'assistant', 'tool']),
  content: z.preprocess(asText, contentSchema.nullish()).optional(),
  tool_call_id: text,
  tool_calls: z.array(callSchema).nullish(),
  function_call: z.null('only "tool_calls" is read').optional(),
  refusal: text,
  /** In a file for fine-tuning, 0 marks a turn that is not to be learned. */
  weight: z.unknown().optional(),
  ...ending,
});

const toolSchema = z.looseObject({ function: z.looseObject({ name: z.string(), description: text }) });

const runSchema = z.object({
  agent: text,
  /** Loggers use the name for other things too. */
  task: z.union([z.string(), z.number()]).nullish().catch(undefined),
  model: text,
  tools: z.array(toolSchema).nullish(),
  /** Where Anthropic's clients keep the system prompt. */
  system: contentSchema.nullish().catch(undefined),
  messages: z.array(messageSchema),
  ...ending,
});

type Line = z.infer<typeof runSchema>;

const instructs = ({ role }: { role: string }): boolean => role === 'system' || role === 'developer';

function isCutOff({ finish_reason, stop_reason }: Pick<Line, keyof typeof ending>): boolean {
  return UNFINISHED.test(finish_reason ?? stop_reason ?? '');
}

/** A reason for stopping that stands beside the messages is that of the last turn. */
function passedOverIn(line: Line, messages: LoggedMessage[]): Map<number, Skip> | undefined {
  const passedOver = new Map<number, Skip>();
  const last = messages.findLastIndex(({ role }) => role === 'assistant');
  for (const [index, logged] of line.messages.entries()) {
    const turn = messages[index];
    if (turn?.role !== 'assistant') continue;
    if (logged.weight === 0) passedOver.set(index, 'unweighted');
    else if (isRefusal(turn) || isCutOff(logged) || (index === last && isCutOff(line)))
      passedOver.set(index, 'no-answer');
  }
  return passedOver.size ? passedOver : undefined;
}

function read(value: JsonObject): Run {
  const { data, error } = runSchema.safeParse(value);
  if (!data) throw new Error(`${z.core.toDotPath(error.issues[0]?.path ?? [])}: ${error.issues[0]?.message}`);
  if (data.system && !data.messages.some(instructs)) data.messages.unshift({ role: 'system', content: data.system });
  const request = readChat({ tools: data.tools, messages: data.messages });
  // A request has its system prompt apart, so the parts of that are put back in their places.
  const spoken = request.messages.values();
  const messages = data.messages.map(
    (message): LoggedMessage =>
      instructs(message) ? instruction(partsOf(message.content)) : (spoken.next().value as Message),
  );
  return {
    agent: data.agent ?? undefined,
    task: data.task ?? undefined,
    model: data.model ?? undefined,
    tools: data.tools ? request.tools : undefined,
    messages,
    passedOver: passedOverIn(data, messages),
  };
}

export const CHAT_RUNS: RunFormat = {
  unit: 'run',
  help: [
    'a conversation a line, in the format of OpenAI Chat Completions, the oldest first:',
    '{"messages": [...], "tools": [...], "model": "...", "agent": "..."}',
    'Only "messages" is required',
  ],
  shape: '"messages"',
  recognises: (value) => value.messages !== undefined,
  read,
};
