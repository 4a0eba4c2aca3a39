// Reads the messages and tools that traces hold. Tracers mix the spellings of OpenTelemetry, OpenInference, LangChain
// and the providers, so a field is looked for under each of its names.

import { at, isObject, type Json } from '../../runtime/core/json.js';
import type { Call, CallPart, Message, UserPart } from '../../runtime/core/messages/message.js';
import { assistantTurn, callPart, textPart, toolResult, userMessage } from '../../runtime/core/messages/message.js';
import type { Tool } from '../../runtime/core/messages/request.js';
import { argumentsIn, hintIn } from '../../runtime/protocols/wire.js';
import type { Found } from './fields.js';
import { decoded, field, listOf, optionalText } from './fields.js';
import type { LoggedMessage } from './run.js';
import { instruction } from './run.js';
import { printedCalls, printedResult } from './smolagents.js';

const asText = (value: Found): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

const ROLES = new Map(Object.entries({ human: 'user', ai: 'assistant', model: 'assistant', function: 'tool' }));
const SPEAKERS = ['assistant', 'user', 'system', 'developer'];
const PARTS = {
  text: ['text', 'input_text', 'output_text'],
  call: ['tool_call', 'tool_use', 'function_call', 'tool-call'],
  result: ['tool_call_response', 'tool_result', 'function_call_output', 'tool-result'],
  thought: ['reasoning', 'thinking', 'redacted_thinking', 'TextReasoningContent'],
};

function is(part: Found, ...kinds: (keyof typeof PARTS)[]): boolean {
  // .NET writes the name of a class with its namespace.
  const type =
    asText(at(part, ['type']))
      .split('.')
      .at(-1) ?? '';
  return kinds.some((kind) => PARTS[kind].includes(type));
}

const textIn = (part: Json): string => asText(field(part, 'text', 'content'));

function callOf(given: Json): CallPart {
  const call = field(given, 'tool_call') ?? given;
  const name = optionalText(field(call, 'function.name', 'name', 'toolName'), "a call's name");
  if (!name) throw new Error('a call has no name');
  const id = optionalText(field(call, 'call_id', 'toolCallId', 'id'), "a call's id") ?? '';
  return callPart({
    id,
    name,
    args: argumentsIn(asText(field(call, 'function.arguments', 'arguments', 'args', 'input'))),
  });
}

/** The AI SDK and Koog put a list of calls where a message's text would be. Gives nothing for any other content. */
export function listedCalls(content: Found): Json[] | undefined {
  const isCall = (item: Json): boolean =>
    Boolean(field(item, 'toolCallId') && field(item, 'toolName') && !is(item, 'result')) ||
    (field(item, 'type') === 'function' && field(item, 'function.arguments') !== undefined);
  const list = decoded(content);
  return Array.isArray(list) && list.length && list.every(isCall) ? list : undefined;
}

function resultOf(id: Found, value: Found, failed = false): Message {
  const inParts = Array.isArray(value) && value.length && value.every((part) => is(part, 'text'));
  return toolResult(
    optionalText(id, "a result's id") ?? '',
    inParts ? value.map(textIn).join('\n') : asText(value),
    failed,
  );
}

function resultInPart(part: Json): Message {
  const id = field(part, 'call_id', 'tool_use_id', 'toolCallId', 'id');
  // The AI SDK wraps what a tool gave, to say of which type it is.
  const wrapped = field(part, 'toolCallId') ? field(part, 'output.value') : undefined;
  if (wrapped !== undefined) return resultOf(id, wrapped, asText(field(part, 'output.type')).startsWith('error'));
  return resultOf(id, field(part, 'response', 'result', 'output', 'content'));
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

function roleOf(message: Json): string {
  // Python may print a role as the member of an enumeration.
  const named = asText(field(message, 'role', 'type') ?? 'assistant').replace(/^MessageRole\.(\w+)$/, (_, member) =>
    member.toLowerCase().replace('_', '-'),
  );
  return ROLES.get(named) ?? named;
}

/** `open` are the calls of the last turn that have no result yet. */
function messagesIn(given: Json, open: Call[]): LoggedMessage[] {
  const message = field(given, 'message') ?? given;
  // The Responses API has calls and results beside its messages, not in them.
  const bare = is(message, 'call', 'result', 'thought');
  const role = bare ? 'assistant' : roleOf(message);
  const parts = bare ? [message] : partsOf(message);
  const answers = field(message, 'tool_call_id');
  const said = (): string => parts.map(textIn).join('\n');

  const mayCall = role === 'assistant' || (role === 'tool' && !answers);
  const inText = mayCall && !bare ? listedCalls(field(message, 'content')) : undefined;
  if (inText) return [assistantTurn(inText.map(callOf))];
  const listed = listOf(field(message, 'tool_calls', 'additional_kwargs.tool_calls'));
  if (role === 'tool-call') return [assistantTurn((listed.length ? listed : printedCalls(said())).map(callOf))];
  if (role === 'tool-response') {
    const { id = answers ?? open[0]?.id, text } = printedResult(said());
    // Without a call, it tells the model that its answer could not be parsed.
    return [id === undefined ? userMessage(text) : resultOf(id, text)];
  }
  const refusal = [message, ...parts].map((part) => field(part, 'refusal', 'additional_kwargs.refusal')).find(Boolean);
  if (role === 'assistant' && refusal) return [assistantTurn([{ type: 'refusal', text: asText(refusal) }])];

  const results = parts.filter((part) => is(part, 'result')).map(resultInPart);
  // LangGraph.js gives a result the name of its tool for a role.
  const called = SPEAKERS.includes(role) ? undefined : open.find(({ name }) => name === role);
  if (role === 'tool' || called)
    return results.length ? results : [resultOf(answers ?? called?.id, field(message, 'content') ?? parts)];
  const calls = (listed.length ? listed : parts.filter((part) => is(part, 'call'))).map(callOf);
  const content = parts.filter((part) => !is(part, 'call', 'result', 'thought')).map(contentOf);
  return content.length || calls.length ? [...results, messageOf(role, content, calls)] : results;
}

/** Calls that follow an assistant message at once are part of its turn. */
export function tracedMessages(given: Json[]): LoggedMessage[] {
  const messages: LoggedMessage[] = [];
  let open: Call[] = [];
  for (const entry of given) {
    for (const message of messagesIn(entry, open)) {
      const last = messages.at(-1);
      if (last?.role === 'assistant' && message.role === 'assistant' && message.calls.length)
        messages[messages.length - 1] = assistantTurn([...last.parts, ...message.calls.map(callPart)]);
      else messages.push(message);
      const added = messages.at(-1);
      if (added?.role === 'assistant') open = added.calls;
      else if (added?.role === 'result') open = open.filter(({ id }) => !id || id !== added.id);
    }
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
      schema: decoded(field(tool, 'parameters', 'input_schema', 'inputSchema')) ?? {},
      ...hintIn(tool.annotations),
    };
  });
}
