import { expect, onTestFinished, test } from 'vitest';
import { budgets, rigForTest, SOON_TRUSTED } from '../../e2e/kit.js';
import { CLIENTS, errand } from '../../protocols/clients.js';
import { startProvider } from '../../protocols/provider.js';
import { mastraLoop } from '../mastra.js';

test.each([
  ['AI SDK 5', CLIENTS['ai, with @ai-sdk/openai']],
  ['Mastra 0.24', mastraLoop],
])('%s, which refers to stored calls, finishes every run and is told what to set', async (_, client) => {
  const [rig, provider] = await Promise.all([rigForTest(budgets(0.2), SOON_TRUSTED), startProvider()]);
  onTestFinished(provider.close);
  for (let run = 0; run < 50; run += 1) {
    const { answer, ...asked } = errand();
    const job = { origin: provider.origin, apiKey: 'k', fetch: rig.shim.fetch, stream: run % 2 === 1, ...asked };
    expect(await client(job)).toBe(answer);
    if (run === 39) await rig.sync();
  }
  expect(provider.requests).toHaveLength(150);
  expect(provider.requests.at(-1).body).toMatch(/"item_reference","id":"fc_/);
  expect(await rig.cli('stats')).toMatch(/Declined .* set store to false/);
});
