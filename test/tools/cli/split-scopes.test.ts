import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { createShim } from '../../../runtime/shim/index.js';
import { Sandbox } from './sandbox.js';

test('doctor names the header that splits one caller into many, and the fix', async () => {
  const box = new Sandbox();
  box.configure({ embeddings: false });
  const choices = [{ message: { role: 'assistant', content: 'Hello.' }, finish_reason: 'stop' }];
  const shim = createShim({ home: box.home.root, autostart: false, fetch: async () => Response.json({ choices }) });
  for (let step = 0; step < 4; step += 1) {
    const headers = { 'x-auth-token': 'secret', 'x-request-id': randomUUID(), 'x-job': randomUUID() };
    const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: `Hello ${step}` }] });
    await (await shim.fetch('http://127.0.0.1/v1/chat/completions', { method: 'POST', headers, body })).text();
  }
  await shim.close();
  await box.text('daemon', 'start');
  expect((await box.json('stats')).splitByKey).toMatchObject([{ scopes: 4, by: ['x-job'] }]);
  expect((await box.run('doctor')).stdout).toMatch(/differ\s+in\s+x-job\..*WELLWORN_NOT_CREDENTIALS=x-job\s/s);
});
