import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { PATIENTLY, Sandbox } from './sandbox.js';

const EXAMPLE = fileURLToPath(new URL('../../../examples/time-agent.mjs', import.meta.url));

test('the example answers through the shim, which starts a daemon that counts its steps', async () => {
  const keys: unknown[] = [];
  const server = createServer(async (request, response) => {
    const last = ((await json(request)) as { messages: { role: string; content: string }[] }).messages.at(-1);
    const call = {
      id: 'call_1',
      type: 'function',
      function: { name: 'get_time', arguments: '{"zone":"Europe/Lisbon"}' },
    };
    const choice =
      last?.role === 'tool'
        ? {
            finish_reason: 'stop',
            message: { role: 'assistant', content: `It is ${JSON.parse(last.content).time} in Lisbon.` },
          }
        : { finish_reason: 'tool_calls', message: { role: 'assistant', content: null, tool_calls: [call] } };
    keys.push(request.headers.authorization);
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ choices: [choice] }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const box = new Sandbox();
  box.configure({ embeddings: false });
  box.env.OPENAI_BASE_URL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  box.env.OPENAI_API_KEY = 'test-key';

  expect(await box.node(EXAMPLE, 'What time is it in Lisbon?').ended).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^It is \d\d:\d\d in Lisbon\.\n$/),
    stderr: '  live (no-chain)\n  live (no-chain)\n',
  });
  expect(keys).toEqual(['Bearer test-key', 'Bearer test-key']);
  await expect.poll(() => box.json('stats'), PATIENTLY).toMatchObject({ steps: 2, live: 2, daemonRunning: true });
});
