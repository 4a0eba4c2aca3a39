// OpenAI Responses.
import * as z from 'zod';
import { at, type Json, type JsonObject, parseJson } from '../core/json.js';
import type { Answer, Demands, Message, StepRequest, Turn } from '../core/messages/message.js';
import { reasoningRequired, signatureRequired, thinkingOf } from './families.js';
import type { Protocol, WireRequest } from './protocol.js';
import * as wire from './wire.js';

const { text, count, json, content } = wire;
const item = z.object({
  ...{ type: text, id: text, role: text, content: json },
  ...{ call_id: text, name: text, arguments: json, output: json },
});
const wireRequest = z.object({
  model: text,
  instructions: text,
  input: z.union([z.string().transform((said): Item[] => [{ role: 'user', content: said }]), z.array(item)]).nullish(),
  tools: z
    .array(z.object({ type: z.string(), name: text, description: text, parameters: json, defer_loading: json }))
    .nullish(),
  previous_response_id: text,
  max_output_tokens: count,
});
const wireResponse = z.object({
  id: text,
  model: text,
  status: text,
  output: z.array(item).nullish(),
  usage: z
    .object({
      input_tokens: count,
      output_tokens: count,
      input_tokens_details: z.object({ cached_tokens: count, cache_write_tokens: count }).nullish(),
    })
    .nullish(),
});

type Item = z.infer<typeof item>;

const PROVIDER_ONLY = 'background moderation context_management prompt top_logprobs image';
const NOT_SETTINGS = `model input instructions tools stream stream_options user metadata safety_identifier service_tier
  prompt_cache_key prompt_cache_retention prompt_cache_options store max_output_tokens previous_response_id conversation
  ${PROVIDER_ONLY}`;
/** The provider's ids are hexadecimal, so none starts like this. */
const OUR_ID = /^(fc|msg)_ww[\da-f]+$/;
const WITH_PHASES = /^gpt-(5\.[3-9]|[6-9])/;
const STORED = 'the provider keeps no served turn; set store to false, and send the whole history';

const kindOf = ({ type, role }: Item): string => type ?? (role ? 'message' : 'item_reference');
const textIn = (one: Item): string => wire.textOf(content.parse(one.content ?? one.output));
const isReasoning = (one: Item): boolean => kindOf(one) === 'reasoning' || /^rs_/.test(one.id ?? '');
const instructs = ({ role }: Item): boolean => role === 'system' || role === 'developer';

function turnOf(items: Item[]): Turn {
  const calls = items
    .filter((one) => kindOf(one) === 'function_call')
    .map((one) => ({ id: one.call_id ?? '', name: one.name ?? '', args: wire.argumentsIn(text.parse(one.arguments)) }));
  const said = items.filter((one) => kindOf(one) === 'message');
  return wire.turnWith(said.map(textIn).join('\n'), calls);
}

/** One turn is spread over several items: its text, and each of its calls. */
function messagesOf(items: Item[]): Message[] {
  const groups: (Message | Item[])[] = [];
  for (const one of items.filter((other) => !instructs(other) && !isReasoning(other))) {
    const open = groups.at(-1);
    if (one.role === 'user') groups.push({ role: 'user', text: textIn(one) });
    else if (one.type === 'function_call_output')
      groups.push({ role: 'result', id: one.call_id ?? '', text: textIn(one) });
    else if (Array.isArray(open)) open.push(one);
    else groups.push([one]);
  }
  return groups.map((group) => (Array.isArray(group) ? turnOf(group) : group));
}

function demandsOf(body: JsonObject): Demands {
  const choice = body.tool_choice;
  const listed = at(choice, ['tools']) ?? (at(choice, ['type']) ? [choice ?? null] : undefined);
  const names = Array.isArray(listed) ? listed.map((tool) => String(at(tool, ['name']))) : undefined;
  const format = at(body, ['text', 'format']);
  return {
    allowed: choice === 'none' ? [] : names,
    mustCall: choice === 'required' || (names && at(choice, ['mode']) !== 'auto'),
    oneCall: body.parallel_tool_calls === false,
    replySchema: at(format, ['type']) === 'json_object' ? { type: 'object' } : at(format, ['schema']),
  };
}

function declined(body: JsonObject, { model, input, tools }: z.infer<typeof wireRequest>): string | undefined {
  const plain = (one: Item): boolean =>
    ['message', 'function_call_output'].includes(kindOf(one))
      ? wire.holdsOnlyText(content.parse(one.content ?? one.output))
      : ['function_call', 'reasoning', 'item_reference'].includes(kindOf(one));
  const chained = ['previous_response_id', 'conversation'].find((field) => body[field]);
  if (chained) return `${chained}: ${STORED}`;
  if (!input?.every(plain)) return `input: ${wire.NOT_TEXT}`;
  if (tools?.some(({ type, defer_loading }) => type !== 'function' || defer_loading)) return wire.NOT_FUNCTION;
  if (/logprobs/.test(String(body.include))) return 'include: only the provider has logprobs';
  const effort = at(body, ['reasoning', 'effort']);
  const thinking = /claude|deepseek/i.test(model ?? '') && effort ? (effort === 'none' ? 'disabled' : effort) : null;
  return reasoningRequired(model ?? '', thinkingOf(thinking)) ?? wire.providerOnly(body, PROVIDER_ONLY);
}

function read({ body, url, headers }: WireRequest): StepRequest {
  const request = wireRequest.parse(body);
  const { input, previous_response_id: previous } = request;
  if (!input && !body.prompt && !body.conversation && !previous) throw new Error('no input');
  const messages = messagesOf(input ?? []);
  const stored = body.store !== false;
  const refers = input?.some((one) => kindOf(one) === 'item_reference' && !isReasoning(one));
  // The AI SDK sends a stored reply back as a reference, and calls in full. What other clients refer to is unknown.
  const aiSdk = /\bai-sdk\//.test(headers.get('user-agent') ?? '');
  const leans = refers && !aiSdk;
  const instructions = [request.instructions ?? [], (input ?? []).filter(instructs).map(textIn)].flat();
  const model = request.model ?? url.pathname;
  return {
    model,
    prompt: instructions.join('\n'),
    messages,
    tools: (request.tools ?? []).map(({ name, description, parameters }) => ({
      name: name ?? '',
      description: description ?? '',
      schema: parameters ?? {},
    })),
    settings: wire.without(body, NOT_SETTINGS),
    demands: {
      ...demandsOf(body),
      maxTokens: request.max_output_tokens ?? undefined,
      noCalls: signatureRequired(model),
      noReply: stored && aiSdk ? 'store: a reply would come back as a reference; set store to false' : undefined,
    },
    declined: declined(body, request) ?? (leans ? `input: ${STORED}` : undefined),
    partial: refers && messages.some((one) => one.role === 'assistant' && !one.text && !one.calls.length),
    stored,
    buildsOn: previous ? [previous] : body.conversation || leans ? [] : undefined,
  };
}

function outputOf(turn: Turn, stepId: string, phased: boolean): { item: object; events: object[] }[] {
  const steps = (done: { id: string }, empty: object, between: object[]) => ({
    item: done,
    events: [
      { type: 'response.output_item.added', item: { ...done, ...empty, status: 'in_progress' } },
      ...between.map((event) => ({ ...event, item_id: done.id })),
      { type: 'response.output_item.done', item: done },
    ],
  });
  const calls = turn.calls.map(({ id: call_id, name, args }, index) => {
    const given = JSON.stringify(args);
    const call = {
      type: 'function_call',
      id: `fc_ww${stepId}${index}`,
      call_id,
      name,
      arguments: given,
      status: 'completed',
    };
    return steps(call, { arguments: '' }, [
      { type: 'response.function_call_arguments.delta', delta: given },
      { type: 'response.function_call_arguments.done', name, arguments: given },
    ]);
  });
  if (calls.length) return calls;
  const part = { type: 'output_text', text: turn.text, annotations: [] };
  const head = { type: 'message', id: `msg_ww${stepId}`, role: 'assistant', status: 'completed' };
  const message = { ...head, content: [part], ...(phased && { phase: 'final_answer' }) };
  const between = [
    { type: 'response.content_part.added', part: { ...part, text: '' } },
    { type: 'response.output_text.delta', delta: turn.text, logprobs: [] },
    { type: 'response.output_text.done', text: turn.text, logprobs: [] },
    { type: 'response.content_part.done', part },
  ].map((event) => ({ ...event, content_index: 0 }));
  return [steps(message, { content: [] }, between)];
}

const serve: Protocol['serve'] = ({ body }, turn, stepId, model) => {
  const id = `resp_${stepId}`;
  const phased = WITH_PHASES.test(model) || [body.input].flat().some((one) => at(one, ['phase']));
  const output = outputOf(turn, stepId, phased);
  const { tools = [], tool_choice = 'auto', parallel_tool_calls = true, instructions = null, metadata = {} } = body;
  const response = {
    ...{ id, object: 'response', created_at: Math.floor(Date.now() / 1000), model, status: 'completed' },
    ...{ tools, tool_choice, parallel_tool_calls, instructions, metadata, text: body.text, store: false },
    ...{ temperature: body.temperature ?? null, top_p: body.top_p ?? null, error: null, incomplete_details: null },
    output: output.map((one) => one.item),
    usage: {
      ...{ input_tokens: 0, output_tokens: 0, total_tokens: 0 },
      input_tokens_details: { cached_tokens: 0, cache_write_tokens: 0 },
      output_tokens_details: { reasoning_tokens: 0 },
    },
  };
  if (!body.stream) return wire.whole(id, response);
  const events = [
    { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } },
    ...output.flatMap((one, output_index) => one.events.map((event) => ({ ...event, output_index }))),
    { type: 'response.completed', response },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
  return wire.streamed(id, events, { named: true });
};

function answer(body: Json | undefined, streamedItems: Json[] = []): Answer {
  const { id, model, status, output, usage } = wireResponse.parse(body);
  const items = output?.length ? output : z.array(item).parse(streamedItems);
  const turn = turnOf(items);
  const cached = usage?.input_tokens_details?.cached_tokens ?? 0;
  const written = usage?.input_tokens_details?.cache_write_tokens || undefined;
  return {
    id: id ?? undefined,
    snapshot: model || undefined,
    turn: (status ?? 'completed') === 'completed' && items.length ? turn : undefined,
    usage: usage ? { input: usage.input_tokens ?? 0, cached, written, output: usage.output_tokens ?? 0 } : undefined,
  };
}

function gather(events: Json[]): Answer {
  const ofType = (type: string): Json[] => events.filter((event) => at(event, ['type']) === `response.${type}`);
  const [last] = [...ofType('completed'), ...ofType('incomplete')];
  const items = ofType('output_item.done').map((event) => at(event, ['item']) ?? null);
  return answer(at(last, ['response']), items);
}

/** Drops the ids of served items. It edits the text, since parsing and printing would round long numbers elsewhere. */
function forwarded(body: JsonObject, given: string): string | undefined {
  const ours = [body.input].flat().some((one) => OUR_ID.test(String(at(one, ['id']))));
  const field = `"id"\\s*:\\s*"${OUR_ID.source.slice(1, -1)}"`;
  return ours ? given.replace(new RegExp(`,\\s*${field}|${field}\\s*,`, 'g'), '') : undefined;
}

export const responses: Protocol = {
  name: 'responses',
  matches: (url) => url.pathname.endsWith('/responses'),
  read,
  serve,
  answer: (body) => answer(body),
  gather,
  forwarded,
  async named({ pathname }, body) {
    if (!/\/responses\/(compact|input_tokens)$/.test(pathname)) return /\/responses\/(resp_[\w-]+)/.exec(pathname)?.[1];
    return text.parse(at(parseJson(await body()), ['previous_response_id'])) ?? undefined;
  },
};
