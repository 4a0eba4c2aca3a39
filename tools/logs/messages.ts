// Reads the messages and tools that traces hold. Tracers mix the spellings of OpenTelemetry, OpenInference, LangChain
// and the providers, so a field is looked for under each of its names.

import { at, isObject, type Json } from '../../runtime/core/json.js';
import type { CallPart, Message, UserPart } from '../../runtime/core/messages/message.js';
import { assistantTurn, callPart, textPart, toolResult, userMessage } from '../../runtime/core/messages/message.js';
import type { Tool } from '../../runtime/core/messages/request.js';
import { argumentsIn, hintIn } from '../../runtime/protocols/wire.js';
import type { Found } from './fields.js';
import { decoded, field, listOf, optionalText } from './fields.js';
import type { LoggedMessage } from './run.js';
import { instruction } from './run.js';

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

function callOf(given: Json): CallPart {
  const call = field(given, 'tool_call') ?? given;
  const name = optionalText(field(call, 'function.name', 'name'), "a call's name");
  if (!name) throw new Error('a call has no name');
  const id = optionalText(field(call, 'call_id', 'id'), "a call's id") ?? '';
  return callPart({
    id,
    name,
    args: argumentsIn(asText(field(call, 'function.arguments', 'arguments', 'args', 'input'))),
  });
}

function resultOf(id: Found, value: Found): Message {
  const inParts = Array.isArray(value) && value.length && value.every((part) => is(part, 'text'));
  return toolResult(optionalText(id, "a result's id") ?? '', inParts ? value.map(textIn).join('\n') : asText(value));
}

function contentOf(part: Json): UserPart {
  if (is(part, 'text')) return textPart(textIn(part));
  return { type: 'opaque', name: optionalText(field(part, 'type'), "a part's type") ?? '' };
}

function messageOf(role: string, content: UserPart[], calls: CallPart[]): LoggedMessage {
  if (role === 'assistant') return assistantTurn([...content, ...calls]);
  if (role === 'user') return userMessage(content);
  if (role === 'system' || role === 'developer') return instruction(content);
  throw new Error(`a message has the role "${role}", which is not read`);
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

function messagesIn(given: Json): LoggedMessage[] {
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
  const content = parts.filter((part) => !is(part, 'call', 'result', 'thought')).map(contentOf);
  return content.length || calls.length ? [...results, messageOf(role, content, calls)] : results;
}

/** Calls that follow an assistant message at once are part of its turn. */
export function tracedMessages(given: Json[]): LoggedMessage[] {
  const messages: LoggedMessage[] = [];
  for (const message of given.flatMap(messagesIn)) {
    const last = messages.at(-1);
    if (last?.role === 'assistant' && message.role === 'assistant' && message.calls.length)
      messages[messages.length - 1] = assistantTurn([...last.parts, ...message.calls.map(callPart)]);
    else messages.push(message);
  }
  return messages;
}

/** Keeps only what describes a function. Other kinds of tool, such as a remote server, can hold credentials. */
export function tracedTools(given: Json[]): Tool[] {
  return given.flatMap((entry) => {
    const definition = decoded(field(entry, 'tool.json_schema') ?? entry);
    const tool = field(definition, 'function') ?? definition;
    if (!isObject(tool) || !tool.name || (tool.type ?? 'function') !== 'function') return [];
    return {
      name: optionalText(tool.name, "a tool's name") ?? '',
      description: optionalText(tool.description, "a tool's description") ?? '',
      schema: decoded(field(tool, 'parameters', 'input_schema')) ?? {},
      ...hintIn(tool.annotations),
    };
  });
}
