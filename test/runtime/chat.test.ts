import type OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import type { Action } from '../../runtime/core/chain/action.js';
import type { Json } from '../../runtime/core/json.js';
import { isServedCallId } from '../../runtime/core/messages/call-ids.js';
import { chat } from '../../runtime/protocols/chat.js';
import { call, constant, exchange, LOOKUP, readWire, request, SNAPSHOT, sceneOf, system, user, world } from './kit.js';

describe('reading a request', () => {
  test('gives the neutral form', () => {
    const [asked, result] = exchange('get_order', { id: 'A-1' }, 'late', 'c1');
    const parts = ['Where is', 'A-1?'].map((text) => ({ type: 'text', text }));
    const messages = [
      system('Be brief.'),
      { role: 'developer', content: 'Be kind.' },
      { role: 'user', content: parts },
      { ...asked, content: 'Let me look.' },
      result,
    ];
    const read = readWire({ ...LOOKUP.request, messages, temperature: 0, stream: true, user: 'u1' });
    expect(read).toMatchObject({ model: 'gpt-test', prompt: 'Be brief.\nBe kind.', declined: undefined });
    expect(read.settings).toEqual({ temperature: 0 });
    expect(read.tools.map(({ name }) => name)).toEqual(['get_order', 'refund']);
    expect(read.messages).toMatchObject([
      { role: 'user', text: 'Where is\nA-1?' },
      { role: 'assistant', text: '', calls: [{ id: 'c1', name: 'get_order', args: { id: 'A-1' } }] },
      { role: 'result', id: 'c1', text: 'late' },
    ]);
  });

  test('pairs results by position where the model repeats a call id', () => {
    const [first, second, third] = ['A-1', 'A-2', 'A-3'].map((id) =>
      exchange('get_order', { id }, `about ${id}`, 'same'),
    );
    const both = { ...second[0], tool_calls: [...second[0].tool_calls, ...third[0].tool_calls] };
    const { exchanges, broken } = sceneOf(request([user('Hi'), ...first, both, second[1], third[1]]));
    expect(exchanges.map(({ call, result }) => `${call.args.id}: ${result?.text}`)).toEqual([
      'A-1: about A-1',
      'A-2: about A-2',
      'A-3: about A-3',
    ]);
    expect(broken).toBe(false);
  });

  test.each<[object, string?]>([
    [{ n: 1, store: false, logprobs: null, logit_bias: {}, model: 'gemini-2.5-flash' }],
    [{ n: 2 }, 'n'],
    [{ store: true }, 'store'],
    [{ logit_bias: { 1: 5 } }, 'logit_bias'],
    [{ web_search_options: {} }, 'web_search_options'],
    [{ data_sources: [{ type: 'azure_search' }] }, 'data_sources'],
    [{ model: 'deepseek-v4' }, 'thinking'],
    [{ model: 'deepseek-v4', thinking: { type: 'disabled' } }],
    [{ models: ['deepseek/deepseek-v4'] }, 'thinking'],
    [{ model: 'anthropic/claude-test', reasoning: { effort: 'high' } }, undefined],
    [{ model: 'anthropic/claude-test', reasoning: { enabled: false } }],
    [{ reasoning_effort: 'high' }],
    [{ tools: [{ type: 'custom', custom: { name: 'sql' } }] }, 'tools'],
    [{ messages: [{ role: 'user', content: [{ type: 'image_url', image_url: { url: 'data:,' } }] }] }, 'messages'],
  ])('%j is declined for %s', (more, field) => {
    expect(readWire({ ...LOOKUP.request, ...more }).declined?.split(':')[0]).toBe(field);
  });

  test.each([
    ['auto', false],
    ['required', true],
  ])('a list of allowed tools in mode %s', (mode, mustCall) => {
    const allowed_tools = { mode, tools: [{ type: 'function', function: { name: 'refund' } }] };
    const { demands } = readWire({ ...LOOKUP.request, tool_choice: { type: 'allowed_tools', allowed_tools } });
    expect(demands).toMatchObject({ allowed: ['refund'], mustCall });
  });
});

describe('serving', () => {
  const contentOf = ({ choices: [choice] }: OpenAI.ChatCompletion) => ({
    finish: choice?.finish_reason,
    text: choice?.message.content,
    calls: (choice?.message.tool_calls ?? []).map((made) => made.type === 'function' && made.function.arguments),
  });
  const each: Action = {
    kind: 'calls',
    calls: [{ tool: 'get_order', args: { kind: 'input', from: 'item' }, each: constant([{ id: 'é\n' }, {}]) }],
  };
  const text = 'Two\n\ndata: lines ☃';

  test.each<[string, Action, ReturnType<typeof contentOf>]>([
    ['a call', LOOKUP.action, { finish: 'tool_calls', text: null, calls: ['{"id":"A-1001"}'] }],
    ['parallel calls', each, { finish: 'tool_calls', text: null, calls: ['{"id":"é\\n"}', '{}'] }],
    ['a reply', { kind: 'reply', text: constant(text) }, { finish: 'stop', text, calls: [] }],
    ['JSON', { kind: 'json', value: constant({ a: [1] }) }, { finish: 'stop', text: '{"a":[1]}', calls: [] }],
  ])('%s reaches the SDK alike, streamed or not', async (_, action, content) => {
    const { client, shim, provider } = await world({ hot: { ...LOOKUP, action } });
    const streamed = { ...LOOKUP.request, stream: true, stream_options: { include_usage: true } } as const;
    const started = Math.floor(Date.now() / 1000);
    const answers = [
      await shim.with({ run: 'a' }, () => client.chat.completions.create(LOOKUP.request)),
      await shim.with({ run: 'b' }, () => client.chat.completions.stream(streamed).finalChatCompletion()),
    ];
    expect(provider.requests).toEqual([]);
    for (const answer of answers) {
      expect(contentOf(answer)).toEqual(content);
      expect(answer.model).toBe(SNAPSHOT);
      expect(answer.usage).toEqual({ prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 });
      expect(answer.created).toBeGreaterThanOrEqual(started);
    }
    const callIds = answers.flatMap(({ choices }) => choices[0]?.message.tool_calls ?? []).map(({ id }) => id);
    expect(new Set([...callIds, ...answers.map(({ id }) => id)]).size).toBe(2 * content.calls.length + 2);
    expect(callIds.filter((id) => /^[a-z\d]{9}$/i.test(id) && isServedCallId(id))).toEqual(callIds);
  });

  test('a stream has no usage chunk unless one is asked for', async () => {
    const { client } = await world({ hot: LOOKUP });
    const endings = [];
    for await (const { choices } of await client.chat.completions.create({ ...LOOKUP.request, stream: true })) {
      endings.push(choices[0]?.finish_reason);
    }
    expect(endings).toEqual([null, 'tool_calls']);
  });

  test('a step after a served one belongs to the same run', async () => {
    const { ask, steps } = await world({ hot: LOOKUP });
    const { message } = await ask();
    const id = message.tool_calls?.[0]?.id ?? '';
    await ask(request([...LOOKUP.request.messages, message, { role: 'tool', tool_call_id: id, content: 'Error' }]));
    await ask(request([user('Where is order A-1001?')]));
    const [first, second, other] = await steps();
    expect(second).toMatchObject({ run: first?.run, asked: { previous: { call: id, failed: true } } });
    expect(other?.asked?.task).toBe(first?.asked?.task);
    expect(other?.run).not.toBe(first?.run);
  });
});

describe('reading an answer', () => {
  const chunk = (delta: Json, finish_reason: string | null = null): Json => ({
    id: 'r1',
    model: SNAPSHOT,
    choices: [{ delta, finish_reason }],
  });
  const part = (more: object, name: string | null, args: string): Json =>
    chunk({ tool_calls: [{ ...more, function: { name, arguments: args } }] });
  const [a, b] = [
    { id: 'a', name: 'f', args: { x: 1 } },
    { id: 'b', name: 'g', args: {} },
  ];

  test.each<[string, Json[]]>([
    [
      'interleaved',
      [part({ index: 0, id: 'a' }, 'f', '{"x"'), part({ index: 1, id: 'b' }, 'g', ''), part({ index: 0 }, null, ':1}')],
    ],
    ['without indexes', [part({ id: 'a' }, 'f', '{"x"'), part({}, null, ':1}'), part({ id: 'b' }, 'g', '{}')]],
    ['all at index 0', [part({ index: 0, id: 'a' }, 'f', '{"x":1}'), part({ index: 0, id: 'b' }, 'g', '{}')]],
  ])('gathers calls streamed %s', (_, parts) => {
    const usage = { choices: [], usage: { prompt_tokens: 9, completion_tokens: 2 } };
    expect(chat.gather([{ id: '', model: '', choices: [] }, ...parts, chunk({}, 'tool_calls'), usage])).toEqual({
      id: 'r1',
      snapshot: SNAPSHOT,
      turn: expect.objectContaining({ role: 'assistant', text: '', calls: [a, b] }),
      usage: { input: 9, cached: 0, output: 2 },
    });
  });

  test.each([null, 'length', 'content_filter'])('finds no turn in one that ends with %s', (finish_reason) => {
    expect(chat.gather([chunk({ content: 'Half' }, finish_reason)]).turn).toBeUndefined();
    expect(chat.answer({ choices: [{ message: call('f', {}) as never, finish_reason }] }).turn).toBeUndefined();
  });
});
