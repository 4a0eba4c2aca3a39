import { expect, test } from 'vitest';
import { Sandbox } from './sandbox.js';
import { seed } from './seed.js';

const calling = (name: string) => JSON.stringify({ role: 'assistant', text: '', calls: [{ id: 'c', name, args: {} }] });

test('hot, tools and doctor ask whether an unsure tool reads, until one command says so', async () => {
  const box = new Sandbox();
  const step = { chain: 'c1', reason: 'no-chain' };
  await seed(box.home, {
    tools: ['query_database', 'delete_row'],
    chains: [{ id: 'c1', revision: 0 }],
    steps: [
      [3, { ...step, turn: calling('query_database') }],
      [3, { ...step, turn: calling('delete_row') }],
    ],
  });
  const questions = async (command: string) => (await box.run(command)).stdout.match(/allow \w+ --read/g);
  for (const command of ['hot', 'tools', 'doctor']) {
    expect(await questions(command), command).toEqual(['allow query_database --read']);
  }
  expect(await box.run('allow', 'query_database', '--read')).toMatchObject({ code: 0, stderr: '' });
  for (const command of ['hot', 'tools', 'doctor']) expect(await questions(command), command).toBeNull();
  expect((await box.json('tools')).tools[1]).toMatchObject({ effect: 'read', effectFrom: 'config', policy: 'allowed' });
});
