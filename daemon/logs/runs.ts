// Reads a JSON Lines log that has one run a line, in the format of OpenAI Chat Completions.
import * as z from 'zod';
import { isObject, parseJson } from '../../runtime/json.js';
import { SETTINGS } from '../../runtime/settings.js';
import { tooDeep } from '../../runtime/text/structure.js';
import { LOG_LIMITS } from './limits.js';
import { LogError, pastLimit, readLines } from './lines.js';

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
  model: text,
  tools: z.array(toolSchema).nullish(),
  messages: z.array(messageSchema).max(SETTINGS.maxMessages, `more than ${SETTINGS.maxMessages}, which is the limit`),
});

export type LoggedMessage = z.infer<typeof messageSchema>;
export type LoggedTool = z.infer<typeof toolSchema>;
export type LoggedRun = z.infer<typeof runSchema> & { line: number };

const TOO_DEEP = `nested more than ${SETTINGS.maxNesting} levels deep`;
const MOST_PROBLEMS = 5;

const turnsOf = (messages: LoggedMessage[]): LoggedMessage[] => messages.filter(({ role }) => role === 'assistant');

/** Gives the run, or what is wrong with the line. */
function parseRun(source: string): z.infer<typeof runSchema> | string {
  let value: unknown;
  try {
    value = JSON.parse(source);
  } catch (error) {
    return `not a whole JSON value on one line (${(error as Error).message})`;
  }
  if (Array.isArray(value)) return 'a JSON list, not one run';
  if (!isObject(value) || value.messages === undefined) return 'not an object with "messages"';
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

/** Leaves out the runs that the model never answered. Throws if a line is bad, or no run is left. */
export async function readLog(file: string): Promise<LoggedRun[]> {
  const runs: LoggedRun[] = [];
  const problems: string[] = [];
  let steps = 0;
  for (const { line, text } of await readLines(file)) {
    const found = parseRun(text);
    if (typeof found === 'string') {
      if (problems.push(`line ${line}: ${found}`) === MOST_PROBLEMS) break;
      continue;
    }
    const turns = turnsOf(found.messages).length;
    if (turns) runs.push({ ...found, line });
    steps += turns;
    if (steps > LOG_LIMITS.steps) throw pastLimit(file, 'steps');
  }
  if (problems.length === MOST_PROBLEMS) problems.push('(read no further)');
  if (problems.length) throw new LogError(`${file} cannot be read as a log of runs.`, problems);
  if (!runs.length) throw new LogError(`${file} has no message with the role "assistant", so nothing to replay.`);
  return runs;
}
