import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { replay } from 'wellworn/testing';
import { answering, call, reply, tempHome, world } from '../../runtime/kit.js';

const SCHEMA = { type: 'object', properties: { id: { type: 'string' } } };
const promptWith = (notes, day = '2026-03-01') => `You look after orders. Today is ${day}.\nNotes: ${notes}`;
const RECORDING = {
  ...{ format: 'wellworn.recording', version: 1, run: 'r', scope: 's', at: '2026-03-01T00:00:00Z' },
  versions: {
    v: {
      ...{ agent: 'orders', signature: '', host: 'h', model: 'm', snapshot: 'm-1', promptVersion: 'p', settings: {} },
      tools: [{ name: 'get_order', version: 't', description: '', schema: SCHEMA }],
    },
  },
  steps: [
    {
      ...{ id: '1', version: 'v', outcome: 'live', prompt: promptWith('be kind'), retrieved: { notes: 'be kind' } },
      messages: [{ role: 'user', text: 'Where is A-1?' }],
      turn: { role: 'assistant', text: '', calls: [{ id: 'c1', name: 'get_order', args: { id: 'A-1' } }] },
    },
    {
      ...{ id: '2', version: 'v', outcome: 'served' },
      messages: [{ role: 'result', id: 'c1', text: '{"state": "shipped", "total": 40}' }],
      turn: { role: 'assistant', text: 'Order A-1 has been shipped.', calls: [] },
    },
  ],
};

function saved(text = JSON.stringify(RECORDING)) {
  const file = join(tempHome().root, 'run.json');
  writeFileSync(file, text);
  return file;
}

const offline = () => {
  throw new Error('the real one was called');
};

async function agent(
  tape,
  {
    baseURL = 'http://127.0.0.1/v1',
    getOrder = offline,
    search = offline,
    shown = (result) => result,
    model = 'm',
  } = {},
) {
  const client = new OpenAI({ apiKey: 'none', baseURL, fetch: tape.fetch });
  const tools = tape.tools({ get_order: getOrder });
  const messages = [
    { role: 'system', content: promptWith(await tape.retrieval(search)(), '2027-01-05') },
    { role: 'user', content: tape.said[0] },
  ];
  for (;;) {
    const offered = [{ type: 'function', function: { name: 'get_order', parameters: SCHEMA } }];
    const { message } = (await client.chat.completions.create({ model, messages, tools: offered })).choices[0];
    if (!message.tool_calls) return message.content;
    const [{ id, function: called }] = message.tool_calls;
    const result = await tools[called.name](JSON.parse(called.arguments));
    messages.push(message, { role: 'tool', tool_call_id: id, content: JSON.stringify(shown(result)) });
  }
}

test('the model, tools and retrieval all come from the file, on another day too', async () => {
  const tape = replay(saved(`\uFEFF${JSON.stringify(RECORDING, null, 1).replaceAll('\n', '\r\n')}`));
  expect(await agent(tape)).toBe('Order A-1 has been shipped.');
  tape.done();
});

test('code that diverges fails with a diff of the first step that differs, even if the agent swallows it', async () => {
  const tape = replay(saved());
  const diff = /Step 2 of 2 is not asked as it was recorded[\s\S]*\n- +"total": 40\n\+ +"total": 4000\n/;
  await expect(agent(tape, { shown: (order) => ({ ...order, total: order.total * 100 }) })).rejects.toThrow(diff);
  expect(tape.done).toThrow(diff);
});

test('another model diverges unless it is ignored, and so do too few steps and too many', async () => {
  await expect(agent(replay(saved()), { model: 'n' })).rejects.toThrow('-model: m\n+model: n');
  const tape = replay(saved(), { ignore: ['model'] });
  await agent(tape, { model: 'n' });
  await expect(agent(tape)).rejects.toThrow('The recording ends after step 2');
  expect(replay(saved()).done).toThrow('Step 1 of 2 was never asked for');
  await expect(replay(saved()).tool('get_order', offline)({ id: 'B-2' })).rejects.toThrow('was not recorded');
});

test('a tool or retrieval can be left live, and is then held to the recording', async () => {
  const live = { tools: ['get_order'], retrieval: true };
  const parts = { getOrder: () => ({ total: 40, state: 'shipped' }), search: () => 'be kind' };
  expect(await agent(replay(saved(), { live }), parts)).toContain('shipped');
  await expect(agent(replay(saved(), { live }), { ...parts, search: () => 'be curt' })).rejects.toThrow(
    '+  Notes: be curt',
  );
});

test('a live model is checked exactly, by meaning, or by a judge', async () => {
  const { provider } = await world();
  const play = (said, options) => {
    provider.respond = answering(said);
    return agent(replay(saved(), { live: { model: [2] }, ...options }), { baseURL: provider.base });
  };
  const reworded = reply('Your order A-1 was shipped.');
  await expect(play(reworded, {})).rejects.toThrow('Step 2 of 2 was answered otherwise');
  expect(await play(reworded, { replies: 'meaning' })).toBe(reworded.content);
  await expect(play(reply('Order A-1 has not been shipped.'), { replies: 'meaning' })).rejects.toThrow('otherwise');
  const replies = async (recorded, now) => recorded.includes('shipped') && now === 'Gone.';
  expect(await play(reply('Gone.'), { replies })).toBe('Gone.');
  await expect(play(call('get_order', { id: 'A-2' }), { replies: () => true })).rejects.toThrow('+call get_order');
  expect(provider.requests).toHaveLength(5);
});

test('a recording is played in whichever protocol the agent speaks', async () => {
  const tape = replay(saved(), { ignore: ['tools', 'prompt', 'settings'] });
  const client = new Anthropic({ apiKey: 'none', baseURL: 'http://127.0.0.1', fetch: tape.fetch });
  const stream = client.messages.stream({
    model: 'm',
    max_tokens: 99,
    messages: [{ role: 'user', content: tape.said[0] }],
  });
  expect((await stream.finalMessage()).content).toMatchObject([{ name: 'get_order', input: { id: 'A-1' } }]);
});

test('a file that is no recording, or a newer one, is refused with the cause', () => {
  expect(() => replay(saved(JSON.stringify({ ...RECORDING, version: 2 })))).toThrow('reads version 1');
  expect(() => replay(saved('{"steps": []}'))).toThrow('not a recording');
});
