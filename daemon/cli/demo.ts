// `wellworn demo`: gives the tour a home and a daemon, and removes them however it ends.
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Home, homeAt } from '../../runtime/home/home.js';
import { spawnDaemon } from '../../runtime/home/link.js';
import { configure, tour } from '../demo/tour.js';
import { describeEmbedder, launch, statusOf } from './daemon.js';
import { stats } from './stats.js';
import { CommandError, commandFor, print, type ReportOptions, warn } from './terminal.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const POLL_MS = 100;
const PROGRESS_EVERY_MS = 2000;
const STOP_WITHIN_MS = 10_000;

async function awaitEmbedder(home: Home, say: typeof print, signal: AbortSignal): Promise<void> {
  for (let saidAt = Date.now(); ; await sleep(POLL_MS, undefined, { signal })) {
    const embedder = (await statusOf(home))?.embedder;
    if (embedder?.state === 'unavailable') say(...describeEmbedder(embedder), 'The demo goes on without it.', '');
    if (embedder?.state !== 'loading') return;
    if (Date.now() - saidAt < PROGRESS_EVERY_MS) continue;
    say(...describeEmbedder(embedder));
    saidAt = Date.now();
  }
}

async function end(daemon: ChildProcess | undefined): Promise<void> {
  if (!daemon?.pid || daemon.exitCode !== null || daemon.signalCode) return;
  const timer = setTimeout(() => daemon.kill('SIGKILL'), STOP_WITHIN_MS);
  daemon.ref();
  if (!daemon.killed) daemon.kill();
  await once(daemon, 'exit');
  clearTimeout(timer);
}

export async function demo(folder: string | undefined, options: ReportOptions): Promise<void> {
  if (folder && existsSync(folder) && readdirSync(folder).length) {
    throw new CommandError(`${folder} is not empty, and the demo would mix its steps into it.`, [
      'Name a new folder, or run `wellworn demo` without --home.',
    ]);
  }
  const say = options.json ? warn : print;
  const interrupt = new AbortController();
  let daemon: ChildProcess | undefined;
  for (const name of SIGNALS) {
    process.on(name, () => {
      interrupt.abort(new CommandError('The demo was interrupted.', [], 128 + constants.signals[name]));
      // This also ends any wait for the daemon.
      void end(daemon);
    });
  }
  const home = homeAt(folder || mkdtempSync(join(tmpdir(), 'wellworn-demo-')));
  try {
    configure(home);
    await launch(home, () => {
      // The flag is for a demo that is killed outright.
      daemon = spawnDaemon(home, ['--exit-when-idle']);
      return daemon;
    });
    await awaitEmbedder(home, say, interrupt.signal);
    await tour(home, say, interrupt.signal);
    say('', '$ wellworn stats');
    await stats(home, options);
    const look = folder ? commandFor(home, 'chains') : '`wellworn demo --home ./demo`, which keeps the home,';
    say('', `Run ${look} to look at what was compiled.`);
  } catch (error) {
    interrupt.signal.throwIfAborted();
    if (error instanceof CommandError) throw error;
    const advice = folder ? `See ${home.log}.` : "Run `wellworn demo --home ./demo` to keep the daemon's log.";
    throw new CommandError((error as Error).message, [advice]);
  } finally {
    await end(daemon);
    if (!folder) rmSync(home.root, { recursive: true, force: true });
  }
}
