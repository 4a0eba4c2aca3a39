// The same small agent in Mastra, which takes its models from the AI SDK.
import { createOpenAI } from '@ai-sdk/openai';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { atV1, type Job, NAMES, PROMPT, parameters } from '../protocols/clients.js';

process.env.MASTRA_TELEMETRY_DISABLED = '1';

export async function mastraLoop(job: Job): Promise<string> {
  const toolFor = (id: string) =>
    createTool({ id, description: id, inputSchema: parameters, execute: async () => job.use(id) });
  const tools = Object.fromEntries(NAMES.map((name) => [name, toolFor(name)]));
  const model = createOpenAI(atV1(job))('gpt-5');
  const agent = new Agent({ id: 'tracker', name: 'tracker', instructions: PROMPT, model, tools });
  return (await agent[job.stream ? 'stream' : 'generate'](job.question, { maxSteps: 5, ...job.more })).text;
}
