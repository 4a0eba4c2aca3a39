import { createOpenAI } from '@ai-sdk/openai';
import * as ai from 'ai';
import { expect, onTestFinished, test } from 'vitest';
import { budgets, rigForTest, SOON_TRUSTED } from '../e2e/kit.js';
import { atV1, errand, NAMES, PROMPT, parameters } from './clients.js';
import { startProvider } from './provider.js';

// AI SDK 5 refers to every stored call. The oldest set has a test of its own for that.
test.skipIf(process.env.WELLWORN_TEST_CLIENTS === 'oldest').each([
  ['gpt-5', ['served', 'served', 'served']],
  ['gpt-4.1', ['served', 'served', 'live']],
])('with the AI SDK and %s, a follow-up message neither fails nor ends serving', async (name, expected) => {
  const [rig, provider] = await Promise.all([rigForTest(budgets(0.2), SOON_TRUSTED), startProvider()]);
  onTestFinished(provider.close);
  async function talk(questions: number): Promise<string[]> {
    const [messages, outcomes] = [[], []];
    const fetch = async (...args) => {
      const response = await rig.shim.fetch(...args);
      outcomes.push(response.headers.get('x-wellworn'));
      return response;
    };
    const model = createOpenAI(atV1({ origin: provider.origin, apiKey: 'k', fetch }))(name);
    for (const { question, use, answer } of Array.from({ length: questions }, () => errand())) {
      const toolFor = (tool: string) => ai.tool({ inputSchema: parameters, execute: () => use(tool) });
      const tools = Object.fromEntries(NAMES.map((tool) => [tool, toolFor(tool)]));
      messages.push({ role: 'user', content: question });
      const options = { model, tools, system: PROMPT, messages, stopWhen: ai.stepCountIs(5), maxRetries: 0 };
      const result = await ai.generateText(options);
      expect(result.text).toBe(answer);
      messages.push(...(result.responseMessages ?? result.response.messages));
    }
    return outcomes.slice(0, 3);
  }
  for (let run = 0; run < 40; run += 1) await talk(1);
  await rig.sync();
  expect(await talk(3)).toEqual(expected);
  await rig.sync();
  expect(await talk(1)).toEqual(expected);
});
