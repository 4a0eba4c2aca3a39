// Reads logs that hold a request and its response in each value. The protocols' own readers do the reading, so a pair
// means here what it would have meant to a shim.

import { createParser } from 'eventsource-parser';
import { isObject, type Json, type JsonObject, parseJson } from '../../runtime/core/json.js';
import type { Message, Turn } from '../../runtime/core/messages/message.js';
import { assistantTurn, isRefusal, textPart } from '../../runtime/core/messages/message.js';
import type { Answer, StepRequest } from '../../runtime/core/messages/request.js';
import { PROTOCOLS, protocolFor } from '../../runtime/protocols/index.js';
import type { Protocol, WireRequest } from '../../runtime/protocols/protocol.js';
import { decoded, type Found, field, optionalText } from './fields.js';
import type { CallFormat } from './format.js';
import { amountIn, timingOf } from './measures.js';
import { instruction, type Recorded } from './run.js';
import type { Skip } from './skips.js';

/** Logs seldom keep headers. Without these, a protocol would decline the request for its unknown version. */
const USUAL_HEADERS = { 'anthropic-version': '2023-06-01', 'ai-language-model-specification-version': '3' };
/** Stands for a URL, or the host of one, that was not logged. No protocol claims it, and nothing is sent there. */
const NO_URL = 'https://log.invalid/';
const FIRST_ERROR_STATUS = 400;

const requestIn = (pair: JsonObject): Found => decoded(field(pair, 'request', 'request_body'));
const responseIn = (pair: JsonObject): Found => decoded(field(pair, 'response', 'response_body'));
const bodyOf = (message: Found): Found => decoded(field(message, 'body')) ?? message;

function headersOf(message: Found): Headers {
  const headers = new Headers(USUAL_HEADERS);
  const logged = field(message, 'headers');
  for (const [name, value] of Object.entries(isObject(logged) ? logged : {})) {
    // Loggers add and mask headers in ways that HTTP forbids. No protocol reads one of those.
    if (/^[\w-]+$/.test(name) && typeof value === 'string' && /^[ -~]*$/.test(value)) headers.set(name, value);
  }
  return headers;
}

function wireOf(pair: JsonObject): WireRequest {
  const request = requestIn(pair);
  const body = bodyOf(request);
  if (!isObject(body)) throw new Error('its request is not a whole JSON object');
  const url = optionalText(field(request, 'url') ?? field(pair, 'url'), 'its URL') ?? '';
  const headers = headersOf(field(request, 'headers') ? request : pair);
  // Where the URL that named the model is lost, a protocol may look for it in the body.
  const named = !url && typeof pair.model === 'string' ? { model: pair.model, ...body } : body;
  return { url: URL.parse(url, NO_URL) ?? new URL(NO_URL), headers, body: named };
}

/** A stream was logged as its text, or as the list of its events. */
function eventsIn(body: Found): Json[] | undefined {
  if (typeof body !== 'string') return Array.isArray(body) ? body : undefined;
  const events: Json[] = [];
  createParser({ onEvent: ({ data }) => events.push(parseJson(data) ?? null) }).feed(`${body}\n\n`);
  // A stream that has no events is JSON Lines.
  const values = events.length ? events : body.split('\n').map((line) => parseJson(line) ?? null);
  return values.filter((value) => value !== null);
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/**
 * Several protocols have `messages`, and a log may lack the URL. So the protocol is the one that reads both halves.
 * Readers are lenient, and one that finds a turn goes before one that finds only an id or a count of tokens.
 */
function readWithProtocols(wire: WireRequest, body: Found): { request: StepRequest; answer: Answer } {
  const events = eventsIn(body);
  if (events?.length === 0) throw new Error("its response is neither a provider's JSON body nor a stream of events");
  const answerBy = (protocol: Protocol): Answer => (events ? protocol.gather(events) : protocol.answer(body ?? null));
  const named = protocolFor('POST', wire.url, wire.headers);
  const readers: string[] = [];
  let unfinished: { request: StepRequest; answer: Answer } | undefined;
  for (const protocol of named ? [named] : PROTOCOLS) {
    const request = attempt(() => protocol.read(wire));
    if (!request) continue;
    readers.push(protocol.name);
    const answer = attempt(() => answerBy(protocol));
    if (answer?.turn) return { request, answer };
    if (answer?.refused || answer?.usage || answer?.id) unfinished ??= { request, answer };
  }
  if (unfinished) return unfinished;
  if (readers.length) throw new Error(`its response is not one of the ${readers.join(' or ')} protocol`);
  throw new Error(`its request is not one of ${named ? `the ${named.name} protocol` : 'any protocol that is read'}`);
}

/** No chain reads a model's reasoning, and the protocol has declined any request whose other opaque parts matter. */
const withoutOpaque = (turn: Turn): Turn => assistantTurn(turn.parts.filter(({ type }) => type !== 'opaque'));
const plain = (message: Message): Message => (message.role === 'assistant' ? withoutOpaque(message) : message);

function hasFailed(pair: JsonObject, response: Found): boolean {
  const statuses = [pair, response].map((holder) => amountIn(field(holder, 'status_code', 'status')) ?? 0);
  const body = bodyOf(response);
  return !body || statuses.some((status) => status >= FIRST_ERROR_STATUS) || Boolean(field(body, 'error'));
}

export function readPair(pair: JsonObject): Recorded | Skip {
  const wire = wireOf(pair);
  const response = responseIn(pair);
  if (hasFailed(pair, response)) return 'no-answer';
  if (headersOf(response).get('x-wellworn') === 'served') return 'served';
  const { request, answer } = readWithProtocols(wire, bodyOf(response));
  const turn = answer.turn && withoutOpaque(answer.turn);
  if (!turn?.parts.length || answer.refused || isRefusal(turn)) return 'no-answer';
  // Where a request names no model, a protocol puts the URL's path or nothing.
  const asked = request.model === wire.url.pathname ? '' : request.model;
  const { noCalls, noReply } = request.demands;
  return {
    run: {
      agent: optionalText(pair.agent, 'its agent'),
      model: asked || optionalText(pair.model, 'its model') || answer.snapshot,
      // Loggers often leave the tools out.
      tools: request.tools.length ? request.tools : undefined,
      messages: [
        ...(request.prompt ? [instruction([textPart(request.prompt)])] : []),
        ...request.messages.map(plain),
        turn,
      ],
      vetted: true,
    },
    usage: answer.usage?.input ? answer.usage : undefined,
    ms: timingOf(pair).ms,
    declined: request.declined ?? (turn.calls.length ? noCalls : noReply),
  };
}

export const PAIRS: CallFormat = {
  unit: 'call',
  help: [
    'a model call a line, in any protocol that the shim speaks, streamed or not:',
    '{"request": {...}, "response": {...}, "url": "...", "ms": 840}',
    'Only "request" and "response" are required',
  ],
  shape: '"request" and "response"',
  recognises: (value) => value.messages === undefined && requestIn(value) !== undefined,
  read: readPair,
};
