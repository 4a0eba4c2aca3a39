import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Sandbox } from './sandbox.js';

test("--version prints the package's version", async () => {
  const { version } = JSON.parse(readFileSync(new URL('../../../package.json', import.meta.url), 'utf8'));
  expect(await new Sandbox().text('--version')).toBe(`${version}\n`);
});

test('the help of every command has --home and an example, and --json unless it only runs something', async () => {
  const box = new Sandbox();
  const listed = async (...parent: string[]) =>
    [...(await box.text(...parent, '--help')).matchAll(/^ {2}([a-z]+) .* {2}/gm)].map(([, name]) => [...parent, name]);
  const commands = [...(await listed()), ...(await listed('daemon'))].filter((words) => !words.includes('help'));
  expect(commands.length).toBeGreaterThan(25);
  for (const words of commands) {
    const help = await box.text(...words, '--help');
    const json = ['run', 'daemon'].includes(words.at(-1)) ? [] : ['--json'];
    for (const part of [...json, '--home', `Example:\n  wellworn ${words.join(' ')}`]) expect(help).toContain(part);
  }
});

test.each([
  [['stast'], 'wellworn --help'],
  [['show'], 'wellworn show --help'],
  [['stats', 'today'], 'wellworn stats --help'],
  [['daemon', 'run', '--fast'], 'wellworn daemon run --help'],
])('the mistake %j fails and names the help', async (args, next) => {
  expect(await new Sandbox().run(...args)).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(next) });
});

test('--home stands anywhere, beats WELLWORN_HOME, and is repeated in suggestions', async () => {
  const box = new Sandbox();
  box.env.WELLWORN_HOME = 'from-env';
  expect((await box.json('stats')).home).toBe(join(box.folder, 'from-env'));
  expect((await box.json('--home', 'given', 'stats')).home).toBe(join(box.folder, 'given'));
  expect(await box.text('daemon', 'status', '--home', 'my home')).toContain(
    `wellworn daemon start --home '${join(box.folder, 'my home')}'`,
  );
  expect(existsSync(join(box.folder, 'my home'))).toBe(false);
});

test.each(['demo', 'stats', 'daemon start'])('%s refuses a home that is a file', async (command) => {
  const box = new Sandbox();
  writeFileSync(join(box.folder, 'notes'), '');
  expect(await box.run(...command.split(' '), '--home', 'notes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('notes is not a folder'),
  });
});

test('commands that run at once in one process each keep to their own home, output and exit code', async () => {
  const first = new Sandbox();
  const second = new Sandbox();
  second.env.USER = 'ada';
  second.configure({});
  const ended = await Promise.all([first.run('show', 'abc'), second.run('panic'), first.run('stats', '--json')]);
  expect(ended).toMatchObject([
    { code: 1, stdout: '' },
    { code: 0, stderr: '' },
    { code: 0, stderr: '' },
  ]);
  expect(JSON.parse(ended[2].stdout)).toMatchObject({ home: first.home.root, panic: null });
  expect((await second.json('stats')).panic.actor).toMatch(/^ada@/);
  expect(process.exitCode).toBeUndefined();
});

test('the bin gives the exit code, and is silent if its reader leaves early', async () => {
  const box = new Sandbox();
  expect(await box.start('show', 'abc').ended).toMatchObject({ code: 1, stderr: expect.stringContaining('No chains') });
  const { child, ended } = box.start('stats', '--watch');
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});
