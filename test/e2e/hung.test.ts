import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { endIfHung, killDaemon } from '../../dist/daemon/hung.js';
import { homeAt } from './built.js';
import { budgets, PATIENTLY, rigForTest } from './kit.js';

const onLinux = test.runIf(process.platform === 'linux');

onLinux('a daemon is killed only if it is silent, has no lease, and is the process that was noted', async () => {
  const rig = await rigForTest(budgets(0.1), { daemon: 'process', settings: { renewLeaseMs: 3_600_000 } });
  const [home, daemon] = [homeAt(rig.home, rig.env), rig.process()];
  const waiting = (hungAfterMs: number) => ({
    ...rig.environment,
    settings: { ...rig.environment.settings, hungAfterMs },
  });
  await expect.poll(() => existsSync(home.pid), PATIENTLY).toBe(true);
  daemon.kill('SIGSTOP');
  expect(await endIfHung(home, waiting(50))).toBeUndefined();
  daemon.kill('SIGCONT');
  rmSync(home.lease);
  expect(await endIfHung(home, waiting(60_000))).toBeUndefined();

  const noted = readFileSync(home.pid, 'utf8');
  const bystander = spawn(process.execPath, ['--eval', 'setInterval(() => {}, 1000)']);
  onTestFinished(() => void bystander.kill());
  writeFileSync(home.pid, JSON.stringify({ ...JSON.parse(noted), pid: bystander.pid }));
  expect(killDaemon(home)).toBeUndefined();
  writeFileSync(home.pid, noted);

  daemon.kill('SIGSTOP');
  rmSync(home.lease, { force: true });
  const ended = once(daemon, 'exit');
  expect(await endIfHung(home, waiting(50))).toBe(daemon.pid);
  expect(await ended).toEqual([null, 'SIGKILL']);
});
