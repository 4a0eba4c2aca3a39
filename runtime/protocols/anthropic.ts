// Anthropic Messages.

import * as z from 'zod';
import { at, type Json, type JsonObject } from '../core/json.js';
import type { Message, Turn, UserPart } from '../core/messages/message.js';
import { assistantTurn, callPart, textPart, userMessage } from '../core/messages/message.js';
import type { Answer, Demands, StepRequest } from '../core/messages/request.js';
import { reasoningRequired, thinkingOf } from './families.js';
import type { Protocol, WireRequest } from './protocol.js';
import * as wire from './wire.js';

const { text, count, json, content } = wire;
const block = z.looseObject({
  type: z.string(),
  text,
  id: text,
  name: text,
  input: json,
  tool_use_id: text,
  content: json,
  status: text,
  is_error: z.boolean().nullish(),
});
const blocks = z.union([z.string().transform((said): Block[] => [{ type: 'text', text: said }]), z.array(block)]);
const wireRequest = z.object({
  model: z.string(),
  max_tokens: count,
  system: content,
  messages: z.array(z.object({ role: z.string(), content: blocks })),
  tools: z
    .array(
      z.object({
        type: text,
        name: text,
        description: text,
        input_schema: json,
        annotations: json,
        defer_loading: json,
      }),
    )
    .nullish(),
});
const usage = z
  .object({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
  })
  .nullish();
const wireResponse = z.object({ id: text, model: text, content: z.array(block), stop_reason: text, usage });
const wireEvent = z.object({
  index: count,
  message: wireResponse.nullish(),
  content_block: block.nullish(),
  delta: z.object({ text, partial_json: text, stop_reason: text }).nullish(),
  usage,
});

type Block = z.infer<typeof block>;

const VERSIONS = ['2023-06-01', '2026-10-21'];
const PROVIDER_ONLY = 'container context_management compaction mcp_servers thread resumption diagnostics';
const NOT_SETTINGS = `model messages system tools stream metadata max_tokens cache_control service_tier user_profile_id ${PROVIDER_ONLY}`;

function partOf(block: Block): UserPart {
  return block.type === 'text' ? textPart(block.text ?? '') : wire.opaque(block.type, block);
}

function turnOf(blocks: Block[]): Turn {
  const callOf = ({ id, name, input }: Block) => callPart({ id: id ?? '', name: name ?? '', args: input ?? {} });
  return assistantTurn(blocks.map((block) => (block.type === 'tool_use' ? callOf(block) : partOf(block))));
}

/** Results come in the user's message, before anything that the user says. */
function fromUser(blocks: Block[]): Message[] {
  const messages: Message[] = [];
  const said: UserPart[] = [];
  for (const block of blocks) {
    const failed = block.is_error === true || block.status === 'failed';
    if (block.type === 'tool_result')
      messages.push(wire.resultOf(block.tool_use_id ?? '', content.parse(block.content), failed));
    else said.push(partOf(block));
  }
  return said.length ? [...messages, userMessage(said)] : messages;
}

function demandsOf(body: JsonObject, maxTokens: number | undefined): Demands {
  const choice = at(body, ['tool_choice', 'type']);
  return {
    allowed: choice === 'none' ? [] : choice === 'tool' ? [String(at(body, ['tool_choice', 'name']))] : undefined,
    mustCall: choice === 'any' || choice === 'tool',
    oneCall: at(body, ['tool_choice', 'disable_parallel_tool_use']) === true,
    stops: [body.stop_sequences ?? []].flat().map(String),
    maxTokens,
    replySchema: at(body, ['output_config', 'format', 'schema']) ?? at(body, ['output_format', 'schema']),
  };
}

function declined({ body, headers }: WireRequest, request: z.infer<typeof wireRequest>): string | undefined {
  const { model, messages, tools } = request;
  const plain = (block: Block): boolean =>
    block.type === 'tool_result'
      ? wire.holdsOnlyText(content.parse(block.content))
      : ['text', 'tool_use', 'thinking', 'redacted_thinking'].includes(block.type);
  if (!VERSIONS.includes(headers.get('anthropic-version') ?? ''))
    return `anthropic-version: use ${VERSIONS.join(' or ')}`;
  if (!messages.every((message) => message.content.every(plain))) return `messages: ${wire.NOT_TEXT}`;
  if (messages.at(-1)?.role === 'assistant') return `messages: ${wire.PREFILLED}`;
  if (tools?.some(({ type, defer_loading }) => (type ?? 'custom') !== 'custom' || defer_loading))
    return wire.NOT_FUNCTION;
  return reasoningRequired(model, thinkingOf(at(body, ['thinking', 'type']))) ?? wire.providerOnly(body, PROVIDER_ONLY);
}

function read(given: WireRequest): StepRequest {
  const request = wireRequest.parse(given.body);
  const instructions = request.messages.filter(({ role }) => role === 'system').map((message) => message.content);
  const betas = given.headers.get('anthropic-beta');
  return {
    model: request.model,
    prompt: [...(request.system ? [request.system] : []), ...instructions].map(wire.textOf).join('\n'),
    messages: request.messages.flatMap(({ role, content: blocks }) =>
      role === 'system' ? [] : role === 'assistant' ? [turnOf(blocks)] : fromUser(blocks),
    ),
    tools: (request.tools ?? []).map(({ name, description, input_schema, annotations }) => ({
      name: name ?? '',
      description: description ?? '',
      schema: input_schema ?? {},
      ...wire.hintIn(annotations),
    })),
    settings: { ...wire.without(given.body, NOT_SETTINGS), ...(betas && { betas }) },
    demands: demandsOf(given.body, request.max_tokens ?? undefined),
    declined: declined(given, request),
  };
}

const serve: Protocol['serve'] = ({ body, headers }, turn, stepId, model) => {
  const id = `msg_${stepId}`;
  const caller = headers.get('anthropic-version') === VERSIONS[0] ? {} : { caller: { type: 'direct' } };
  const parts = turn.calls.length
    ? turn.calls.map(({ id, name, args }) => ({
        done: { type: 'tool_use', id, name, input: args, ...caller },
        empty: { input: {} },
        delta: { type: 'input_json_delta', partial_json: JSON.stringify(args) },
      }))
    : [
        {
          done: { type: 'text', text: turn.text },
          empty: { text: '' },
          delta: { type: 'text_delta', text: turn.text },
        },
      ];
  const ending = { stop_reason: turn.calls.length ? 'tool_use' : 'end_turn', stop_sequence: null, stop_details: null };
  const usage = { input_tokens: 0, output_tokens: 0, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };
  const message = { id, type: 'message', role: 'assistant', model, content: parts.map(({ done }) => done), usage };
  if (!body.stream) return wire.whole(id, { ...message, ...ending });
  const events = [
    { type: 'message_start', message: { ...message, ...ending, content: [], stop_reason: null } },
    ...parts.flatMap(({ done, empty, delta }, index) => [
      { type: 'content_block_start', index, content_block: { ...done, ...empty } },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: ending, usage },
    { type: 'message_stop' },
  ];
  return wire.streamed(id, events, { named: true });
};

function answerOf({ id, model, content: blocks, stop_reason, usage: used }: z.infer<typeof wireResponse>): Answer {
  const cached = used?.cache_read_input_tokens ?? 0;
  const written = used?.cache_creation_input_tokens || undefined;
  const input = (used?.input_tokens ?? 0) + cached + (written ?? 0);
  return {
    id: id ?? undefined,
    snapshot: model || undefined,
    turn: ['end_turn', 'tool_use', 'stop_sequence'].includes(stop_reason ?? '') ? turnOf(blocks) : undefined,
    usage: used ? { input, cached, written, output: used.output_tokens ?? 0 } : undefined,
  };
}

function gather(data: Json[]): Answer {
  const events = data.map((event) => wireEvent.parse(event));
  const start = events.find(({ message }) => message)?.message;
  const end = events.findLast(({ delta }) => delta?.stop_reason);
  const blocks = events.flatMap(({ content_block: opened, index }): Block[] => {
    if (!opened) return [];
    const deltas = events.flatMap((event) => (event.index === index && event.delta ? [event.delta] : []));
    const input = deltas.map((delta) => delta.partial_json ?? '').join('');
    const said = [opened, ...deltas].map((part) => part.text ?? '').join('');
    return [{ ...opened, text: said, input: input ? wire.argumentsIn(input) : opened.input }];
  });
  const counted = Object.entries(end?.usage ?? {}).filter(([, tokens]) => tokens);
  const used = { ...start?.usage, ...Object.fromEntries(counted) };
  return answerOf({ ...start, content: blocks, stop_reason: end?.delta?.stop_reason, usage: used });
}

export const anthropic: Protocol = {
  name: 'anthropic',
  matches: (url, headers) => url.pathname.endsWith('/messages') && headers.has('anthropic-version'),
  read,
  serve,
  answer: (body) => answerOf(wireResponse.parse(body)),
  gather,
};
