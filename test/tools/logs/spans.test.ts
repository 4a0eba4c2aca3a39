import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { CallIds } from '../../../runtime/core/messages/call-ids.js';
import { readLog } from '../../../tools/logs/log.js';
import { Skips } from '../../../tools/logs/skips.js';
import { requestOf } from '../../../tools/logs/steps.js';
import { exchange, jsonLines, type Run, renewal, reply } from '../eval/kit.js';
import {
  type Convention,
  type FlatSpan,
  genAi,
  langfuse,
  olderGenAi,
  openInference,
  otlp,
  spansOf,
  TOOL,
} from './kit.js';

const folder = mkdtempSync(join(tmpdir(), 'ww-spans-'));
afterAll(() => rmSync(folder, { recursive: true }));

/** Gives each run as what the model was asked and what it answered. */
async function read(content: unknown) {
  const [file, skips] = [join(folder, 'trace.json'), new Skips()];
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  const runs = (await readLog(file, skips)).map((steps) =>
    steps.map(({ run, index, turn }) => ({ ...requestOf(run, index), turn })),
  );
  return { runs, skipped: skips.skipped, problems: skips.problems };
}

const TOOLS = [{ type: 'function', function: TOOL }];
const RUN: Run = { ...renewal(1), model: 'small', tools: TOOLS };
const { runs: EXPECTED } = await read(RUN);
const SPANS = spansOf(RUN, 1, genAi);
const OPENING = SPANS.at(-1) as FlatSpan;
const changed = (attributes: object): FlatSpan => ({
  ...OPENING,
  attributes: { ...OPENING.attributes, ...attributes },
});

const langChain: Convention = (input, answer) => {
  const moved = ({ tool_calls, ...rest }: typeof answer) => ({ ...rest, additional_kwargs: { tool_calls } });
  return { input: [...input.map(moved), { role: 'tool', content: TOOLS[0] }], output: moved(answer) };
};

const responses: Convention = ([system, ...input], answer) => {
  const item = ({ role, content, tool_calls, tool_call_id }: typeof answer) => {
    if (role === 'tool') return { type: 'function_call_output', call_id: tool_call_id, output: content };
    const call = tool_calls?.[0];
    return call ? { type: 'function_call', id: 'fc_1', call_id: call.id, ...call.function } : { role, content };
  };
  const output = [{ type: 'reasoning' }, item(answer)];
  return {
    input: { messages: input.map(item), tools: [{ type: 'function', ...TOOL }] },
    output: { object: 'response', instructions: system?.content, output },
  };
};

describe.each<[string, unknown]>([
  ['GenAI spans in a list', SPANS],
  ['GenAI spans in OTLP', otlp(SPANS)],
  ['GenAI events', SPANS.map(({ attributes, ...span }) => ({ ...span, events: [{ attributes }] }))],
  [
    'older GenAI spans from Tempo',
    { batches: [{ instrumentationLibrarySpans: [{ spans: spansOf(RUN, 1, olderGenAi) }] }] },
  ],
  ['OpenInference spans in OTLP documents', spansOf(RUN, 1, openInference).map((span) => otlp([span]))],
  ['Langfuse with LangChain', langfuse(RUN, langChain)],
  ['Langfuse with the Responses API', langfuse(RUN, responses)],
  ['Langfuse with OpenTelemetry', langfuse(RUN, (...call) => ({ metadata: { attributes: openInference(...call) } }))],
  [
    'Langfuse with JSON as text',
    langfuse(RUN, (messages, answer) => ({
      input: JSON.stringify({ messages, tools: TOOLS }),
      output: answer.content ?? JSON.stringify(answer),
    })),
  ],
])('%s', (_, document) => {
  test('gives the run that was traced', async () => {
    expect(EXPECTED[0]).toHaveLength(3);
    expect(await read(document)).toEqual({ runs: EXPECTED, skipped: {}, problems: [] });
  });

  test('reads the same as Windows saves it, and as JSON Lines', async () => {
    const pretty = JSON.stringify(document, null, 2);
    for (const text of [pretty, jsonLines([document].flat())])
      expect((await read(`\uFEFF\n${text}\n`.replaceAll('\n', '\r\n\r\n'))).runs).toEqual(EXPECTED);
  });
});

test('a call that several spans record counts once, and one that was made twice counts twice', async () => {
  const outer = { ...(spansOf(RUN, 1, openInference).at(-1) as FlatSpan), span_id: 'outer' };
  const bare = { ...outer, span_id: 'bare', parent_span_id: 'outer', attributes: { 'gen_ai.request.model': 'small' } };
  const inner = { ...changed({ 'gen_ai.response.id': 'r1' }), parent_span_id: 'bare' };
  const agent = { ...changed({ 'gen_ai.operation.name': 'invoke_agent' }), span_id: 'agent' };
  const once = await read([agent, outer, bare, inner, inner, { ...inner, span_id: 'twin' }]);
  expect([once.runs.flat().length, once.skipped]).toEqual([1, { duplicate: 4 }]);
  expect((await read([OPENING, { ...OPENING, span_id: 'again' }])).runs).toHaveLength(2);
});

test('a turn that only a history shows is no step, and a conversation may cross traces', async () => {
  expect((await read(SPANS.slice(0, 1))).runs).toEqual([EXPECTED[0]?.slice(2)]);
  expect((await read(SPANS.map((span) => ({ ...span, trace_id: span.span_id })))).runs).toEqual(EXPECTED);
});

test('a result finds a call that its history names otherwise', async () => {
  const text = JSON.stringify(SPANS.slice(0, 1)).replace('call_a1', 'fc_1');
  expect((await read(text)).runs[0]?.[0]?.messages.slice(1, 3)).toMatchObject([
    { calls: [{ id: 'fc_1' }] },
    { id: 'fc_1' },
  ]);
});

test('a reply in JSON stays a reply', async () => {
  const run = exchange('Hi', reply('{"label":"greeting"}'));
  const { runs } = await read(langfuse(run, (input, { content }) => ({ input, output: JSON.parse(String(content)) })));
  expect(runs[0]?.[0]?.turn.text).toBe('{"label":"greeting"}');
});

test.each<[string, unknown]>([
  ['no-content', changed({ 'gen_ai.input.messages': null, 'gen_ai.system_instructions': null })],
  ['no-content', changed({ 'gen_ai.input.messages': null })],
  ['no-answer', changed({ 'gen_ai.output.messages': '[]' })],
  ['no-answer', changed({ 'gen_ai.response.finish_reasons': ['length'] })],
  ['no-answer', { ...OPENING, status: { code: 'STATUS_CODE_ERROR' } }],
  ['served', JSON.stringify(OPENING).replace('call_a1', new CallIds(() => 0).next(''))],
  ['unreadable', changed({ 'gen_ai.input.messages': '[{"role": "bot", "content": "Hi"}]' })],
  ['unreadable', changed({ 'gen_ai.output.messages': '[{"role": "assistant", "parts": [{"type": "tool_call"}]}]' })],
  ['unreadable', changed({ 'gen_ai.output.messages': '[{"role": "assistant", "parts": [{"type": "blob"}]}]' })],
  ['unreadable', changed({ 'gen_ai.request.model': 7 })],
  ['unreadable', changed({ 'gen_ai.input.messages': '['.repeat(9999) + ']'.repeat(9999) })],
])('skips span %# as %s', async (skip, span) => {
  expect(await read(span)).toMatchObject({ runs: [], skipped: { [skip]: 1 } });
});

test('names a span that was cut off, and keeps the rest', async () => {
  const cut = { ...changed({ 'gen_ai.input.messages': '[{"role": "us' }), span_id: 'cut' };
  expect(await read(jsonLines([...SPANS, cut]))).toMatchObject({
    runs: EXPECTED,
    problems: [{ line: 4, span: 't1/cut', cause: expect.stringContaining('not whole JSON') }],
  });
});

test('`__proto__` is an attribute like any other, and a span may be its own parent', async () => {
  const odd = { ...changed({ '__proto__.odd': 1, a: {}, 'a.__proto__.odd': 1 }), parent_span_id: OPENING.span_id };
  expect((await read(odd)).runs).toHaveLength(1);
  expect({}).not.toHaveProperty('odd');
});
