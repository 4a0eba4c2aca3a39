// Rewrites the messages and tools that traces hold as those of OpenAI Chat Completions. Tracers mix the spellings of
// OpenTelemetry, OpenInference, LangChain and the providers, so a field is looked for under each of its names.
import { at, elements, isObject, type Json, type JsonObject, parseJson } from '../../runtime/core/json.js';
import { tooDeep } from '../../runtime/core/text/structure.js';
import { TOO_DEEP } from './runs.js';

type Found = Json | undefined;

/** The first value that is there, at any of these dotted paths. */
export function field(value: Found, ...paths: string[]): Found {
  return paths.map((path) => at(value, path.split('.'))).find((found) => found !== undefined && found !== null);
}

/** Tracers write a structure as it is, or as JSON text. */
export function decoded(value: Found): Found {
  const parsed = typeof value === 'string' && /^\s*[[{]/.test(value) ? parseJson(value) : undefined;
  if (tooDeep(parsed)) throw new Error(TOO_DEEP);
  return parsed ?? value;
}

/** Throws on text that is no JSON, as when a tracer cut it off. */
export function listOf(value: Found): Json[] {
  const list = decoded(value);
  if (typeof list === 'string' && list) throw new Error('its messages or tools are not whole JSON');
  return elements(list) ?? [];
}

const asText = (value: Found): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

const ROLES = new Map(Object.entries({ human: 'user', ai: 'assistant', model: 'assistant' }));
const PARTS = {
  text: ['text', 'input_text', 'output_text'],
  call: ['tool_call', 'tool_use', 'function_call'],
  result: ['tool_call_response', 'tool_result', 'function_call_output'],
  thought: ['reasoning', 'thinking', 'redacted_thinking'],
};

function is(part: Found, ...kinds: (keyof typeof PARTS)[]): boolean {
  return kinds.some((kind) => PARTS[kind].includes(String(at(part, ['type']))));
}

const textIn = (part: Json): string => asText(field(part, 'text', 'content'));

function callOf(given: Json): JsonObject {
  const call = field(given, 'tool_call') ?? given;
  const args = field(call, 'function.arguments', 'arguments', 'args', 'input');
  return {
    id: field(call, 'call_id', 'id') ?? null,
    type: 'function',
    function: { name: field(call, 'function.name', 'name') ?? null, arguments: asText(args) },
  };
}

function resultOf(id: Found, value: Found): JsonObject {
  const inParts = Array.isArray(value) && value.length && value.every((part) => is(part, 'text'));
  return { role: 'tool', tool_call_id: id ?? null, content: inParts ? value.map(textIn).join('\n') : asText(value) };
}

function partsOf(message: Json): Json[] {
  const listed = field(message, 'parts', 'contents');
  if (listed) return listOf(listed).map((part) => field(part, 'message_content') ?? part);
  const content = field(message, 'content') ?? '';
  // Flat attributes can hold a list of parts only as JSON text.
  const parts = decoded(content);
  if (Array.isArray(parts) && parts.some((part) => is(part, 'text', 'call', 'result'))) return parts;
  const typed = Array.isArray(content) && content.every((part) => field(part, 'type'));
  return typed ? content : [{ type: 'text', text: asText(content) }];
}

function messagesIn(given: Json): JsonObject[] {
  const message = field(given, 'message') ?? given;
  // The Responses API has calls and results beside its messages, not in them.
  const bare = is(message, 'call', 'result', 'thought');
  const named = bare ? 'assistant' : String(field(message, 'role', 'type') ?? 'assistant');
  const role = ROLES.get(named) ?? named;
  const parts = bare ? [message] : partsOf(message);
  const results = parts
    .filter((part) => is(part, 'result'))
    .map((part) =>
      resultOf(field(part, 'call_id', 'tool_use_id', 'id'), field(part, 'response', 'result', 'output', 'content')),
    );
  if (role === 'tool')
    return results.length ? results : [resultOf(field(message, 'tool_call_id'), field(message, 'content') ?? parts)];
  const listed = listOf(field(message, 'tool_calls', 'additional_kwargs.tool_calls'));
  const calls = (listed.length ? listed : parts.filter((part) => is(part, 'call'))).map(callOf);
  const content = parts
    .filter((part) => !is(part, 'call', 'result', 'thought'))
    .map(
      (part): Json => (is(part, 'text') ? { type: 'text', text: textIn(part) } : { type: field(part, 'type') ?? '' }),
    );
  return content.length || calls.length ? [...results, { role, content, tool_calls: calls }] : results;
}

/** Calls that follow an assistant message at once are part of its turn. */
export function chatMessages(given: Json[]): JsonObject[] {
  const messages: JsonObject[] = [];
  for (const message of given.flatMap(messagesIn)) {
    const last = messages.at(-1);
    const calls = listOf(message.tool_calls);
    if (last?.role === 'assistant' && calls.length) last.tool_calls = [...listOf(last.tool_calls), ...calls];
    else messages.push(message);
  }
  return messages;
}

/** Keeps only what describes a function. Other kinds of tool, such as a remote server, can hold credentials. */
export function chatTools(given: Json[]): JsonObject[] {
  return given.flatMap((entry) => {
    const definition = decoded(field(entry, 'tool.json_schema') ?? entry);
    const tool = field(definition, 'function') ?? definition;
    if (!isObject(tool) || !tool.name || (tool.type ?? 'function') !== 'function') return [];
    const parameters = decoded(field(tool, 'parameters', 'input_schema')) ?? {};
    return [{ type: 'function', function: { name: tool.name, description: tool.description ?? null, parameters } }];
  });
}
