// Installs the packed build with npm and with pnpm, outside the checkout, into an app whose own dependencies are other
// major versions of Wellworn's. Install scripts are left out, since compiling SQLite twice would take minutes.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const APP = { '@opentelemetry/api': '1.9.0', 'pg-boss': '12.40.0', zod: '3.25.76' };
const INSTALLERS = {
  npm: ['npm', 'install', '--no-audit', '--no-fund', '--loglevel=error'],
  pnpm: ['npx', '--yes', 'pnpm@10', 'add', '--strict-peer-dependencies'],
};
const AGENT = `
  import { createShim } from 'wellworn';
  const shim = createShim({ autostart: false, fetch: async () => Response.json({ choices: [] }) });
  const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi' }] });
  const response = await shim.fetch('http://127.0.0.1/v1/chat/completions', { method: 'POST', body });
  console.log(response.headers.get('x-wellworn-reason'));`;

const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8' }).trim();
const folder = mkdtempSync(join(tmpdir(), 'wellworn-install-'));
try {
  const packed = run(ROOT, 'npm', 'pack', '--ignore-scripts', '--silent', '--pack-destination', folder);
  const tarball = join(folder, packed.split('\n').at(-1));
  for (const [name, install] of Object.entries(INSTALLERS)) {
    const app = join(folder, name);
    mkdirSync(app);
    writeFileSync(join(app, 'package.json'), JSON.stringify({ private: true, dependencies: APP }));
    writeFileSync(join(app, 'agent.mjs'), AGENT);
    run(app, ...install, '--ignore-scripts', tarball);
    for (const [own, version] of Object.entries(APP)) {
      assert.equal(JSON.parse(readFileSync(join(app, 'node_modules', own, 'package.json'), 'utf8')).version, version);
    }
    assert.equal(run(app, 'node', 'agent.mjs'), 'no-chain');
    assert.equal(run(app, 'node_modules/.bin/wellworn', 'run', '--', 'node', 'agent.mjs'), 'no-chain');
    console.log(`${name}: installed beside ${Object.keys(APP).join(', ')}`);
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
