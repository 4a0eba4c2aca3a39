// Agents that run in a process of their own, and so reach Wellworn by a base URL.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { createSdkMcpServer, query, tool } from '@anthropic-ai/claude-agent-sdk';
import { expect, onTestFinished, test } from 'vitest';
import { budgets } from '../../e2e/kit.js';
import { errand, NAMES, PROMPT, parameters } from '../../protocols/clients.js';
import { startProvider } from '../../protocols/provider.js';
import { PATIENTLY, Sandbox } from '../../tools/cli/sandbox.js';

const MOST_RUNS = 150;

async function proxied(path: string) {
  const [sandbox, provider] = [new Sandbox(), await startProvider()];
  onTestFinished(provider.close);
  sandbox.configure(budgets(0.2));
  // A daemon that the proxy starts gets no NODE_OPTIONS, by which this set finds its build of SQLite.
  sandbox.start('daemon', 'run');
  const { output } = sandbox.start('proxy', '--upstream', provider.origin + path, '--port', '0', '--json');
  await expect.poll(() => output.stdout + output.stderr, PATIENTLY).toMatch(/}\n|error/);

  /** Plays usual runs until one needs no model, and then an odd one, which needs it once. */
  async function learnAndDeopt(play: (state: string) => Promise<void>): Promise<void> {
    const modelCalls = async (state: string) => {
      const before = provider.requests.length;
      await play(state);
      return provider.requests.slice(before).filter(({ body }) => body).length;
    };
    for (let runs = 0; await modelCalls('moving'); runs += 1) {
      if (runs === MOST_RUNS) throw new Error(await sandbox.text('stats'));
    }
    expect(await modelCalls('lost')).toBe(1);
  }
  return { url: JSON.parse(output.stdout).url, folder: sandbox.folder, learnAndDeopt };
}

test('the Claude Agent SDK is served, and deopts', async () => {
  const { url, folder, learnAndDeopt } = await proxied('');
  // It gets none of this process's environment, and so no other key and no other host.
  const env = { HOME: folder, PATH: process.env.PATH, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' };
  await learnAndDeopt(async (state) => {
    const { question, use, answer } = errand(state);
    const resultOf = (name: string) => async () => ({ content: [{ type: 'text', text: JSON.stringify(use(name)) }] });
    const tools = NAMES.map((name) => tool(name, name, parameters.shape, resultOf(name)));
    const options = {
      env: { ...env, ANTHROPIC_API_KEY: 'sk-agent', ANTHROPIC_BASE_URL: url },
      model: 'claude-sonnet-5',
      systemPrompt: PROMPT,
      tools: [],
      mcpServers: { depot: createSdkMcpServer({ name: 'depot', tools }) },
      allowedTools: NAMES.map((name) => `mcp__depot__${name}`),
      cwd: folder,
      settingSources: [],
      persistSession: false,
    };
    const messages = await Array.fromAsync(query({ prompt: question, options }));
    expect(messages.findLast(({ type }) => type === 'result').result).toBe(answer);
  });
});

test('PydanticAI is served, and deopts', async () => {
  const { url, learnAndDeopt } = await proxied('/v1');
  const script = fileURLToPath(new URL('pydantic_agent.py', import.meta.url));
  const agent = spawn(process.env.WELLWORN_TEST_PYTHON ?? 'python3', [script, url], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const ended = once(agent, 'close');
  onTestFinished(async () => void (await Promise.all([agent.stdin.end(), ended])));
  const lines = createInterface(agent.stdout)[Symbol.asyncIterator]();
  let number = 1000;
  await learnAndDeopt(async (state) => {
    number += 37;
    agent.stdin.write(`${number} ${state}\n`);
    const answer = state === 'lost' ? `Sorry, parcel P-${number} is lost.` : `Parcel P-${number} is near Ely.`;
    expect((await lines.next()).value).toBe(answer);
  });
});
