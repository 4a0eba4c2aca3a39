// Writes a made-up run as each kind of tracer would, and reads it back.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readLog } from '../../../tools/logs/log.js';
import { Skips } from '../../../tools/logs/skips.js';
import { requestOf } from '../../../tools/logs/steps.js';
import type { Run } from '../eval/kit.js';

type Message = Run['messages'][number];
type Attributes = Record<string, unknown>;
export type Convention = (input: Message[], answer: Message) => Attributes;

export interface FlatSpan {
  trace_id: string;
  span_id: string;
  parent_span_id?: string;
  start_time: string;
  attributes: Attributes;
}

export const TOOL = { name: 'get_loan', description: 'Finds a loan', parameters: { type: 'object' } };

function flat(prefix: string, value: unknown): Attributes {
  if (typeof value !== 'object') return value === undefined ? {} : { [prefix]: value };
  return Object.assign({}, ...Object.entries(value ?? {}).map(([key, item]) => flat(`${prefix}.${key}`, item)));
}

function inParts({ role, content, tool_calls, tool_call_id }: Message): object {
  if (role === 'tool') return { role, parts: [{ type: 'tool_call_response', id: tool_call_id, response: content }] };
  const calls = tool_calls?.map(({ id, function: { name, arguments: args } }) => ({
    ...{ type: 'tool_call', id, name },
    arguments: JSON.parse(args ?? ''),
  }));
  return { role, parts: calls ?? [{ type: 'text', content }] };
}

export const genAi: Convention = ([system, ...input], answer) => ({
  'gen_ai.operation.name': 'chat',
  'gen_ai.request.model': 'small',
  'gen_ai.system_instructions': JSON.stringify([{ type: 'text', content: system?.content }]),
  'gen_ai.tool.definitions': JSON.stringify([{ type: 'function', ...TOOL }]),
  'gen_ai.input.messages': JSON.stringify(input.map(inParts)),
  'gen_ai.output.messages': JSON.stringify([inParts(answer)]),
});

export const olderGenAi: Convention = (input, answer) => {
  const plain = (one: Message) => ({
    ...one,
    tool_calls: one.tool_calls?.map(({ id, function: f }) => ({ id, ...f })),
  });
  return {
    'gen_ai.request.model': 'small',
    ...flat('llm.request.functions', [{ ...TOOL, parameters: JSON.stringify(TOOL.parameters) }]),
    ...flat('gen_ai.prompt', input.map(plain)),
    ...flat('gen_ai.completion', [plain(answer)]),
  };
};

export const openInference: Convention = (input, answer) => {
  const wrap = (one: Message) => ({
    message: { ...one, tool_calls: one.tool_calls?.map((tool_call) => ({ tool_call })) },
  });
  return {
    'openinference.span.kind': 'LLM',
    'llm.model_name': 'small-0612',
    'llm.invocation_parameters': '{"model": "small"}',
    'llm.tools.0.tool.json_schema': JSON.stringify({ type: 'function', function: TOOL }),
    ...flat('llm.input_messages', input.map(wrap)),
    ...flat('llm.output_messages', [wrap(answer)]),
  };
};

/** One span for each model call, the newest first. */
export function spansOf({ messages }: Run, trace: number, convention: Convention): FlatSpan[] {
  const spans = messages.flatMap((message, index) => {
    if (message.role !== 'assistant') return [];
    const attributes = convention(messages.slice(0, index), message);
    return { trace_id: `t${trace}`, span_id: `s${index}`, start_time: `${1e6 + 100 * trace + index}`, attributes };
  });
  return spans.reverse();
}

export function otlp(all: FlatSpan[]): object {
  const spans = all.map(({ trace_id, span_id, parent_span_id, start_time, attributes }) => ({
    ...{ traceId: trace_id, spanId: span_id, parentSpanId: parent_span_id, startTimeUnixNano: start_time },
    attributes: Object.entries(attributes).map(([key, stringValue]) => ({ key, value: { stringValue } })),
  }));
  return { resourceSpans: [{ scopeSpans: [{ spans }] }] };
}

/** `convention` gives the fields of a generation. */
export function langfuse(run: Run, convention: Convention): object {
  const observations = spansOf(run, 1, convention).map(({ span_id, start_time, attributes }) => ({
    ...{ id: span_id, traceId: 't1', type: 'GENERATION', model: 'small' },
    startTime: new Date(Number(start_time)).toISOString(),
    ...attributes,
  }));
  return { trace: { id: 't1' }, observations: [{ id: 'root', traceId: 't1', type: 'SPAN' }, ...observations] };
}

export const completion = (message: object, finish_reason = 'stop') => ({
  choices: [{ message, finish_reason }],
  usage: { prompt_tokens: 100, completion_tokens: 10 },
});

/** One pair for each model call, in Chat Completions. */
export function pairsOf({ messages, ...rest }: Run) {
  return messages.flatMap((message, index) => {
    const request = { ...rest, messages: messages.slice(0, index) };
    return message.role === 'assistant' ? { request, response: completion(message), ms: 800 } : [];
  });
}

/** `runs` has each step as what the model was asked and what it answered. */
export async function readContent(content: unknown) {
  const folder = mkdtempSync(join(tmpdir(), 'ww-logs-'));
  const [file, skips] = [join(folder, 'log.json'), new Skips()];
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  const read = await readLog(file, skips).finally(() => rmSync(folder, { recursive: true }));
  const runs = read.map((steps) => steps.map(({ run, index, turn }) => ({ ...requestOf(run, index), turn })));
  return { runs, steps: read.flat(), skipped: skips.skipped, problems: skips.problems };
}
