import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { takeLock } from '../../../daemon/lock.js';
import { spawnDaemon } from '../../../dist/runtime/shim/link.js';
import { createShim } from '../../../runtime/shim/index.js';
import { autostartVariables } from '../../../runtime/shim/stop-mark.js';
import { PATIENTLY, Sandbox } from './sandbox.js';

function withoutEmbeddings(): Sandbox {
  const box = new Sandbox();
  box.configure({ embeddings: false });
  return box;
}

async function spoolSteps(box: Sandbox, steps: number): Promise<void> {
  const choices = [{ message: { role: 'assistant', content: 'Hello.' }, finish_reason: 'stop' }];
  const shim = createShim({ home: box.home.root, autostart: false, fetch: async () => Response.json({ choices }) });
  for (let step = 0; step < steps; step += 1) {
    const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: `Hello ${step}` }] });
    await (await shim.fetch('http://127.0.0.1/v1/chat/completions', { method: 'POST', body })).text();
  }
  await shim.close();
}

test('status and stop create nothing where no daemon runs', async () => {
  const box = new Sandbox();
  expect(await box.text('daemon', 'status')).toContain('wellworn daemon start');
  expect(await box.json('daemon', 'stop')).toMatchObject({ running: false, stopped: null });
  expect(existsSync(box.home.root)).toBe(false);
});

test('starts made at once give one daemon, and stop ends it', async () => {
  const box = withoutEmbeddings();
  const [first, second] = await Promise.all([box.json('daemon', 'start'), box.json('daemon', 'start')]);
  expect(first).toMatchObject({ running: true, pid: second.pid, embedder: { state: 'off' } });
  expect(await box.text('daemon', 'status')).toContain(`pid ${first.pid}`);
  expect(await box.json('daemon', 'stop')).toMatchObject({ stopped: first.pid });
  expect(await box.json('daemon', 'status')).toMatchObject({ running: false });
});

test('an autostart that began before a stop ends by itself, and one that began after it runs', async () => {
  const box = withoutEmbeddings();
  const seenByShim = autostartVariables(box.home);
  await box.json('daemon', 'stop');
  const late = spawnDaemon(box.home, ['--exit-when-idle'], seenByShim);
  expect(await once(late, 'exit')).toEqual([0, null]);
  expect(await box.json('daemon', 'status')).toMatchObject({ running: false });

  const next = spawnDaemon(box.home, ['--exit-when-idle'], autostartVariables(box.home));
  await expect.poll(async () => (await box.json('daemon', 'status')).pid, PATIENTLY).toBe(next.pid);
});

test('an autostart that began before its home was stopped and deleted does not bring the home back', async () => {
  const box = withoutEmbeddings();
  const late = spawnDaemon(box.home, ['--exit-when-idle'], autostartVariables(box.home));
  // It is held up, as it may be on a busy machine, before Node.js has loaded it.
  late.kill('SIGSTOP');
  await box.json('daemon', 'stop');
  rmSync(box.home.root, { recursive: true });
  late.kill('SIGCONT');
  expect(await once(late, 'exit')).toEqual([0, null]);
  expect(existsSync(box.home.root)).toBe(false);
});

test('stop waits for a daemon that holds the home and does not listen yet', async () => {
  const box = withoutEmbeddings();
  const release = takeLock(box.home.lock);
  const happened: string[] = [];
  const released = sleep(500).then(() => {
    happened.push('released');
    release();
  });
  await box.json('daemon', 'stop');
  happened.push('stopped');
  await released;
  expect(happened).toEqual(['released', 'stopped']);
});

test('run stays in the foreground until SIGTERM, and a second one is refused', async () => {
  const box = withoutEmbeddings();
  const { child, ended } = box.start('daemon', 'run');
  await expect.poll(async () => (await box.json('daemon', 'status')).pid, PATIENTLY).toBe(child.pid);
  expect(await box.run('daemon', 'run')).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('wellworn daemon stop'),
  });
  child.kill('SIGTERM');
  expect((await ended).code).toBe(0);
});

test('start recovers from a daemon that was killed', async () => {
  const box = withoutEmbeddings();
  const { child, ended } = box.start('daemon', 'run');
  await expect.poll(async () => (await box.json('daemon', 'status')).running, PATIENTLY).toBe(true);
  child.kill('SIGKILL');
  await ended;
  expect(await box.json('daemon', 'status')).toMatchObject({ running: false });
  expect(await box.json('daemon', 'start')).toMatchObject({ running: true });
});

test("a start that fails shows the daemon's own words", async () => {
  const box = withoutEmbeddings();
  writeFileSync(box.home.store, 'This is no database. '.repeat(20));
  const { code, stderr } = await box.run('daemon', 'start');
  expect(code).toBe(1);
  expect(stderr).toMatch(/store\.db cannot be opened.*wellworn daemon run/s);
});

test('status and stats say how to get a missing embedding model', async () => {
  const box = new Sandbox();
  box.configure({ modelDir: join(box.folder, 'no-model') });
  await box.text('daemon', 'start');
  await expect.poll(() => box.text('daemon', 'status'), PATIENTLY).toMatch(/unavailable.*WELLWORN_MODEL_DIR/s);
  expect(await box.text('stats')).toMatch(/unavailable.*WELLWORN_MODEL_DIR/s);
});

test('stats counts the spool as waiting until a daemon has taken it in', async () => {
  const box = withoutEmbeddings();
  await spoolSteps(box, 3);
  expect(await box.json('stats')).toMatchObject({ steps: 0, spooled: 3, daemonRunning: false });
  expect(await box.text('stats')).toMatch(/3 steps in the spool.*wellworn daemon start/);
  await box.text('daemon', 'start');
  await spoolSteps(box, 2);
  expect(await box.json('stats')).toMatchObject({ steps: 5, live: 5, spooled: 0, daemonRunning: true });
  await box.text('daemon', 'stop');
  await spoolSteps(box, 1);
  expect(await box.json('stats')).toMatchObject({ steps: 5, spooled: 1 });
});

test('`daemon start --listen` says where it listens, and takes its token from the environment', async () => {
  const box = new Sandbox();
  box.configure({ embeddings: false });
  box.env.WELLWORN_DAEMON_TOKEN = 'open-sesame';
  expect(await box.run('daemon', 'start', '--listen', 'eighty')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"eighty" is no address'),
  });
  const { url } = await box.json('daemon', 'start', '--listen', '0');
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect((await fetch(`${url}/metrics`)).status).toBe(401);
  const metrics = await fetch(`${url}/metrics`, { headers: { authorization: 'Bearer open-sesame' } });
  expect(await metrics.text()).toContain('wellworn_store_up 1');
});

test('a listener that is given no token makes one for its owner, and keeps it', async () => {
  const box = withoutEmbeddings();
  box.env.WELLWORN_DAEMON_TOKEN = ' ';
  const { stdout, stderr } = await box.run('daemon', 'start', '--listen', '0', '--json');
  const token = readFileSync(box.home.token, 'utf8');
  expect([token.length, statSync(box.home.token).mode & 0o777]).toEqual([64, 0o600]);
  expect(stderr).toContain(box.home.token);
  expect(stdout + stderr + readFileSync(box.home.log, 'utf8')).not.toContain(token);

  const view = { method: 'POST', body: '{"stamp":"","rules":[],"files":[]}' };
  const statusOf = async (url: string, headers = {}) => (await fetch(`${url}/v1/view`, { ...view, headers })).status;
  expect(await statusOf(JSON.parse(stdout).url)).toBe(401);
  await box.text('daemon', 'stop');
  const { url } = await box.json('daemon', 'start', '--listen', '0');
  expect(await statusOf(url, { authorization: `Bearer ${token}` })).toBe(200);

  await box.text('daemon', 'stop');
  writeFileSync(box.home.token, '\n');
  expect(await box.run('daemon', 'run', '--listen', '0')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('holds no token'),
  });
});
