// What a database URL does where there is no server.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { Sandbox } from './sandbox.js';

/** Nothing is connected to: each of these is refused before that. */
const URL = 'postgres://user:hunter2@127.0.0.1:1/fleet';

test.each(['pg', 'pg-boss'])('without %s, the daemon says what to install', async (name) => {
  const box = new Sandbox();
  const hook = `export const resolve = (name, context, next) => next(name === '${name}' ? 'not-installed' : name, context);`;
  const preload = join(box.folder, 'hide.mjs');
  writeFileSync(
    preload,
    `(await import('node:module')).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});`,
  );
  Object.assign(box.env, { WELLWORN_DATABASE_URL: URL, NODE_OPTIONS: `--import ${pathToFileURL(preload)}` });
  const { code, stderr } = await box.run('daemon', 'run');
  expect([code, stderr]).toEqual([
    1,
    expect.stringContaining(`${name} is not installed. Run \`npm install pg pg-boss@10\``),
  ]);
});

test.each(['mysql://user:hunter2@127.0.0.1/fleet', 'postgres://user:hunter2#x@127.0.0.1/fleet', 'hunter2'])(
  'the URL %s is refused, and not repeated',
  async (url) => {
    const box = new Sandbox();
    box.env.WELLWORN_DATABASE_URL = url;
    const { code, stderr } = await box.run('stats');
    expect([code, stderr]).toEqual([1, expect.stringContaining('must look like postgres://')]);
    expect(stderr).not.toContain('hunter2');
  },
);
