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

test('tools and doctor name the guessed reads, and one command lists and declares them', async () => {
  const box = new Sandbox();
  await seed(box.home, {
    tools: ['get_row', 'get_secret', 'delete_row'],
    chains: [{ id: 'c1', revision: 0 }],
    steps: [[3, { chain: 'c1', reason: 'no-chain', turn: calling('get_row') }]],
  });
  await box.run('deny', 'get_secret');
  const tiers = async () => (await box.json('tools')).tools.map(({ tier, budget }) => `${tier} ${budget}`);
  for (const command of ['tools', 'doctor']) expect((await box.run(command)).stdout).toContain('permission: get_row.');

  expect(await box.json('tools', '--declare-reads')).toMatchObject({ reads: [{ tool: 'get_row' }], declared: false });
  expect(await tiers()).toEqual(['write 0.01', 'guessed-read 0.05', 'guessed-read 0.05']);

  expect((await box.run('tools', '--declare-reads', '--yes')).stdout).toContain('Declared 1 read.');
  expect(await tiers()).toEqual(['write 0.01', 'declared-read 0.2', 'guessed-read 0.05']);
  expect((await box.run('doctor')).stdout).not.toContain('--declare-reads');
});
