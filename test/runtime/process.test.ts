import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { KEY, LOOKUP, spooled, world } from './kit.js';

const BUILT = new URL('../../dist/runtime/shim/index.js', import.meta.url);

test.each([
  ['runs out of work', ''],
  ['calls exit', 'process.exit()'],
])('an agent that %s without closing its shim ends, and loses no step', async (_, ending) => {
  const { home, url } = await world({ hot: LOOKUP });
  const init = { method: 'POST', headers: { authorization: `Bearer ${KEY}` }, body: JSON.stringify(LOOKUP.request) };
  const agent = `
    import { createShim } from ${JSON.stringify(BUILT)};
    await createShim({ autostart: false }).fetch(${JSON.stringify(url)}, ${JSON.stringify(init)});
    ${ending}`;
  const env = { ...process.env, WELLWORN_HOME: home.root };
  await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', agent], { env });
  expect(spooled(home).at(-1)).toMatchObject({ type: 'step', outcome: 'served' });
});
