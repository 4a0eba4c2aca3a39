import { expect, test } from 'vitest';
import { callTurn } from '../../../runtime/core/messages/message.js';
import { protocolFor } from '../../../runtime/protocols/index.js';
import { QUESTION, WIRES } from '../../protocols/wires.js';
import { call, jsonLines, renewal, reply } from '../eval/kit.js';
import { completion, pairsOf, readContent } from './kit.js';

const ANSWER = callTurn([{ id: 'c2', name: 'refund', args: { id: 'A-1001' } }]);

function pairIn(wire, stream = false) {
  const { path, headers, body } = JSON.parse(JSON.stringify(wire.build({ stream, result: 'late' })));
  const request = { url: new URL(path, 'https://model.invalid'), headers: new Headers(headers), body };
  const protocol = protocolFor('POST', request.url, request.headers);
  const response = protocol.serve(request, ANSWER, 'abc', 'test', 0).body;
  return { path, headers, body, response: stream ? response : JSON.parse(response) };
}

const forms = Object.entries(WIRES).flatMap(([name, wire]) => {
  const { path, headers, body, response } = pairIn(wire);
  const streamed = pairIn(wire, true);
  const events = streamed.response.match(/(?<=^data: )\{.*/gm).map((data) => JSON.parse(data));
  return [
    [name, 'bodies alone', { request: body, response }],
    [name, 'bodies as text', { request_body: JSON.stringify(body), response_body: JSON.stringify(response) }],
    [name, 'all of HTTP', { request: { url: path, headers, body }, response: { status: 200, body: response } }],
    [name, "a stream's text", { request: streamed.body, response: streamed.response }],
    [name, "a stream's events", { request: streamed.body, response: events }],
  ];
});

test.each(forms)('reads a pair of %s, given as %s', async (_name, _form, pair) => {
  const { runs, steps, skipped } = await readContent(pair);
  expect([skipped, steps.length, steps[0].declined]).toEqual([{}, 1, undefined]);
  expect(runs[0][0]).toMatchObject({
    model: 'test',
    prompt: 'Be brief.',
    declined: undefined,
    tools: [{ name: 'get_order' }, { name: 'refund' }],
    messages: [{ text: QUESTION }, { calls: [{ name: 'get_order' }] }, { text: 'late' }],
    turn: { calls: [{ name: 'refund', args: { id: 'A-1001' } }] },
  });
});

test('a request that the shim declines is known as one', async () => {
  const { body, response } = pairIn(WIRES.Anthropic);
  const { steps } = await readContent({ request: { ...body, container: 'container_1' }, response });
  expect(steps[0].declined).toContain('container');
});

const RUNS = [renewal(1), renewal(2)].map((run) => ({ ...run, model: 'small' }));

test('pairs that go on from one another are one run, also when runs interleave', async () => {
  const [first, second] = RUNS.map(pairsOf);
  const { runs, steps } = await readContent(jsonLines(first.flatMap((pair, index) => [pair, second[index]])));
  expect(runs).toEqual((await readContent(jsonLines(RUNS))).runs);
  expect([runs.length, steps[0].ms, steps[0].usage]).toMatchObject([2, 800, { input: 100, output: 10 }]);
});

const [PAIR] = pairsOf(RUNS[0]);

test.each([
  ['no-answer', { response: completion(reply('Loan LN-'), 'length') }],
  ['no-answer', { response: completion({ role: 'assistant', refusal: 'No.' }) }],
  ['no-answer', { response: { error: { message: 'Slow down' } } }],
  ['no-answer', { response: { status: 502, body: 'Bad gateway' } }],
  ['no-answer', { response: null }],
  ['served', { response: { headers: { 'X-Wellworn': 'served' }, body: PAIR.response } }],
  ['unreadable', { response: 'Loan LN-1007 is renewed.' }],
  ['unreadable', { response: { answer: 'Yes' } }],
  ['unreadable', { request: '{"messages": [' }],
  ['unreadable', { request: { question: 'Why?' } }],
])('skips pair %# as %s', async (skip, change) => {
  const { steps, skipped } = await readContent(jsonLines([{ ...PAIR, ...change }, PAIR]));
  expect([steps.length, skipped]).toEqual([1, { [skip]: 1 }]);
});

const LITELLM = {
  id: 'chatcmpl-1',
  trace_id: 't1',
  call_type: 'acompletion',
  status: 'success',
  model: 'small',
  startTime: 1_790_000_000.25,
  endTime: 1_790_000_001,
  messages: [{ role: 'user', content: 'An example' }, reply('Its answer'), { role: 'user', content: 'Loan 7' }],
  model_parameters: { tools: [{ type: 'function', function: { name: 'get_loan' } }] },
  response: completion(call('get_loan', { loan: 7 })),
};

test("in LiteLLM's line the response is the step, and an example is not", async () => {
  const { messages, response } = LITELLM;
  const { steps } = await readContent(jsonLines([LITELLM, { messages, response }]));
  expect(steps).toMatchObject([
    { turn: { calls: [{ args: { loan: 7 } }] } },
    { turn: { calls: [{ args: { loan: 7 } }] }, ms: 750, run: { model: 'small', tools: [{ name: 'get_loan' }] } },
  ]);
});

test.each([
  ['no-answer', { status: 'failure', response: null }],
  ['duplicate', { cache_hit: true }],
  ['no-content', { messages: [{ role: 'user', content: 'redacted-by-litellm' }] }],
])("skips LiteLLM's line as %s", async (skip, change) => {
  expect(await readContent({ ...LITELLM, ...change })).toMatchObject({ runs: [], skipped: { [skip]: 1 } });
});

test('a run that repeats its last reply as "response" is still a run', async () => {
  expect((await readContent({ ...RUNS[0], response: 'Loan LN-1007 is renewed.' })).steps).toHaveLength(3);
});
