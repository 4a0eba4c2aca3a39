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
