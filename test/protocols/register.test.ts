import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { budgets } from '../e2e/kit.js';
import { spooled } from '../runtime/kit.js';
import { PATIENTLY, Sandbox } from '../tools/cli/sandbox.js';
import { startProvider } from './provider.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Asks until it is answered without the model, or so many times, and prints the last verdict. */
const AGENT = `
  const client = new OpenAI({ apiKey: 'k', baseURL: process.argv[2], ...options });
  const tools = [{ type: 'function', function: { name: 'get_parcel' } }];
  (async () => {
    let verdict;
    for (let run = 0; run < Number(process.argv[3]) && verdict !== 'promoted'; run += 1) {
      const messages = [{ role: 'user', content: 'Where is parcel P-' + (1000 + run) + '?' }];
      const { response } = await client.chat.completions.create({ model: 'm', messages, tools }).withResponse();
      verdict = response.headers.get('x-wellworn-reason');
      await new Promise((resolve) => setTimeout(resolve, 30));
    }
    console.log(verdict);
  })();`;
const HEADS = {
  'agent.mjs': "import OpenAI from 'openai'; const options = {};",
  'agent.cjs': "const OpenAI = require('openai'); const options = {};",
  'shimmed.mjs': `import OpenAI from 'openai'; import { createShim } from 'wellworn';
    const options = { fetch: createShim({ autostart: false }).fetch };`,
};

async function project() {
  const [sandbox, provider] = [new Sandbox(), await startProvider()];
  onTestFinished(provider.close);
  sandbox.configure(budgets(0.2));
  mkdirSync(join(sandbox.folder, 'node_modules'));
  symlinkSync(ROOT, join(sandbox.folder, 'node_modules/wellworn'));
  symlinkSync(join(ROOT, 'node_modules/openai'), join(sandbox.folder, 'node_modules/openai'));
  for (const [name, head] of Object.entries(HEADS)) writeFileSync(join(sandbox.folder, name), head + AGENT);
  return { sandbox, base: `${provider.origin}/v1` };
}

test('an unchanged agent is learned and served, as ESM or CommonJS, by --import or by `wellworn run`', async () => {
  const { sandbox, base } = await project();
  const imported = (...args: string[]) => sandbox.node('--import', 'wellworn/register', ...args).ended;
  expect(await imported('agent.cjs', base, '3000')).toEqual({ code: 0, stdout: 'promoted\n', stderr: '' });
  expect((await imported('agent.mjs', base, '1')).stdout).toBe('promoted\n');
  for (const agent of ['agent.mjs', 'agent.cjs'])
    expect(await sandbox.text('run', '--', 'node', agent, base, '1')).toBe('promoted\n');
  expect(await sandbox.text('run', '--mode', 'shadow', '--', 'node', 'agent.mjs', base, '1')).toBe('shadow-mode\n');
  expect(await sandbox.text('run', '--scope', 'other', '--', 'node', 'agent.mjs', base, '1')).toBe('no-chain\n');
});

test('a step is counted once, though the agent has a shim of its own', async () => {
  const { sandbox, base } = await project();
  await sandbox.text('run', '--', 'node', '--import', 'wellworn/register', 'shimmed.mjs', base, '2');
  expect(spooled(sandbox.home).filter(({ type }) => type === 'step')).toHaveLength(2);
});

test('`wellworn run` passes on arguments, options, signals and the exit code', async () => {
  const sandbox = new Sandbox();
  sandbox.env.NODE_OPTIONS = '--title=kept';
  const script = 'console.log(process.title, process.argv[1]); process.exitCode = 7';
  const ended = await sandbox.run('run', '--', 'node', '-e', script, '--', '--home $(x) ;');
  expect(ended).toEqual({ code: 7, stdout: 'kept --home $(x) ;\n', stderr: '' });

  const waiting = sandbox.start('run', '--', 'node', '-e', 'console.log("up"); setInterval(() => {}, 1000)');
  await expect.poll(() => waiting.output.stdout, PATIENTLY).toBe('up\n');
  waiting.child.kill();
  expect((await waiting.ended).code).toBe(143);

  const missing = await sandbox.run('run', '--', 'no-such-program');
  expect([missing.code, missing.stderr]).toEqual([127, expect.stringMatching(/Cannot run no-such-program/)]);
});
