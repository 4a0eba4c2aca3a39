// `wellworn daemon start | stop | status | run`
import type { ChildProcess } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DaemonStatus } from '../../daemon/status.js';
import type { EmbedderStatus } from '../../models/embedder/embedder.js';
import type { Home } from '../../runtime/shim/home.js';
import { ask, NoDaemon, spawnDaemon } from '../../runtime/shim/link.js';
import { moment } from '../wording.js';
import { CommandError, commandFor, print, type ReportOptions, report } from './terminal.js';

const ANSWER_WITHIN_MS = 10_000;
const CHANGE_WITHIN_MS = 60_000;
const POLL_MS = 50;
const LOG_LINES = 5;
/** The exit code of `daemon run` in a home that has a daemon. */
const ALREADY_RUNNING = 3;

/** Nothing if no daemon listens. */
export async function statusOf(home: Home): Promise<DaemonStatus | undefined> {
  try {
    return await ask<DaemonStatus>(home, { op: 'status' }, ANSWER_WITHIN_MS);
  } catch (error) {
    if (error instanceof NoDaemon) return undefined;
    throw new CommandError(`The daemon in ${home.root} does not answer: ${(error as Error).message}`, [
      `If it hangs, kill the process that ${home.log} names last, and run ${commandFor(home, 'daemon', 'start')}.`,
    ]);
  }
}

/** Waits until a daemon answers. `spawn` is called again if the home was still held by one that was stopping. */
export async function launch(home: Home, spawn: () => ChildProcess): Promise<DaemonStatus> {
  const logged = statSync(home.log, { throwIfNoEntry: false })?.size ?? 0;
  const deadline = Date.now() + CHANGE_WITHIN_MS;
  let child = spawn();
  while (Date.now() < deadline) {
    const found = await statusOf(home).catch(() => undefined);
    // Another start won. This one's daemon is waiting for the lock, and would take over after a quick `stop`.
    if (found && found.pid !== child.pid) child.kill('SIGKILL');
    if (found) return found;
    if (child.exitCode === ALREADY_RUNNING) child = spawn();
    else if (child.exitCode !== null || child.signalCode) break;
    await sleep(POLL_MS);
  }
  const log = readFileSync(home.log).subarray(logged).toString().split('\n').filter(Boolean);
  throw new CommandError('The daemon did not start.', [
    ...log.slice(-LOG_LINES).map((line) => `  ${line}`),
    `Run ${commandFor(home, 'daemon', 'run')} to watch it in the foreground.`,
  ]);
}

export function describeEmbedder({ state, percent, problem, fix }: EmbedderStatus): string[] {
  switch (state) {
    case 'ready':
      return ['The embedding model is ready.'];
    case 'off':
      return ['Embeddings are off in config.json.'];
    case 'loading':
      return [
        `The embedding model is loading${percent === undefined ? '' : `: ${percent}%`}. It is downloaded only once.`,
      ];
    case 'unavailable':
      return [
        `The embedding model is unavailable: ${problem}`,
        'Steps that need an embedding go to the model until it is there.',
        ...(fix ? [fix] : []),
      ];
  }
}

function reportStatus(home: Home, found: DaemonStatus | undefined, options: ReportOptions): void {
  report({ home: home.root, running: found !== undefined, ...found }, options, () => {
    if (!found) return [`No daemon runs in ${home.root}. Run ${commandFor(home, 'daemon', 'start')}.`];
    const { pid, startedAt, database, embedder, problem } = found;
    return [
      `The daemon runs in ${home.root} (pid ${pid}, since ${moment(startedAt)}).`,
      ...(database ? [`Its store is ${database}.`] : []),
      ...describeEmbedder(embedder),
      ...(problem ? [`Its last problem: ${problem}`, `See ${home.log}.`] : []),
    ];
  });
}

export async function status(home: Home, options: ReportOptions): Promise<void> {
  reportStatus(home, await statusOf(home), options);
}

export async function start(home: Home, options: ReportOptions): Promise<void> {
  reportStatus(home, (await statusOf(home)) ?? (await launch(home, () => spawnDaemon(home))), options);
}

/** A daemon closes its socket first, and releases its lock last. A shim may have started the next one meanwhile. */
async function hasEnded(home: Home, daemon: DaemonStatus): Promise<boolean> {
  const answering = await statusOf(home).catch(() => daemon);
  if (answering) return answering.pid !== daemon.pid;
  const release = (await import('../../daemon/lock.js')).takeLock(home.lock);
  release?.();
  return release !== undefined;
}

export async function stop(home: Home, options: ReportOptions): Promise<void> {
  const found = await statusOf(home);
  if (found) {
    // It may end before it has answered. Whether it did end is what counts.
    await ask(home, { op: 'stop' }, ANSWER_WITHIN_MS).catch(() => {});
    const deadline = Date.now() + CHANGE_WITHIN_MS;
    while (!(await hasEnded(home, found))) {
      if (Date.now() > deadline) throw new CommandError('The daemon did not stop.', [`Run \`kill -9 ${found.pid}\`.`]);
      await sleep(POLL_MS);
    }
  }
  report({ home: home.root, running: false, stopped: found?.pid ?? null }, options, () => [
    found ? `Stopped the daemon in ${home.root} (pid ${found.pid}).` : `No daemon runs in ${home.root}.`,
  ]);
}

export async function run(home: Home, { exitWhenIdle }: { exitWhenIdle?: boolean }): Promise<void> {
  const { runDaemon } = await import('../../daemon/daemon.js');
  const log = (line: string): void => print(`${new Date().toISOString()} ${line}`);
  if ((await runDaemon(home, { exitWhenIdle, log })) === 'already-running') {
    const advice = `Run ${commandFor(home, 'daemon', 'stop')} first.`;
    throw new CommandError(`A daemon already runs in ${home.root}.`, [advice], ALREADY_RUNNING);
  }
}
