// The daemon's life: takes the home's lock, starts its parts, and stops them.
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { watch } from 'chokidar';
import { Embedder, type EmbedderStatus, modelSource } from '../models/embedder/embedder.js';
import { type Config, readConfig } from '../runtime/core/config.js';
import { SETTINGS } from '../runtime/core/settings.js';
import { type Home, prepareHome } from '../runtime/shim/home.js';
import { type DaemonRequest, encodeVector, trimLog } from '../runtime/shim/link.js';
import { dropHost, noteHost } from './fleet/hosts.js';
import { loadPgBoss } from './fleet/jobs.js';
import { keepHeapSmall } from './heap.js';
import { Learner } from './learner.js';
import { takeLock } from './lock.js';
import { listen } from './server.js';
import type { DaemonStatus } from './status.js';
import { Away, connect, prepare, storeName } from './store/open.js';
import type { Store } from './store/tables.js';
import { setMeta } from './store/write.js';

export interface DaemonOptions {
  exitWhenIdle?: boolean;
  log(line: string): void;
}

/** Every write is a transaction, so ending in the middle of one loses nothing. */
const STOP_WITHIN_MS = 8000;
const PROBLEM_SHOWN_MS = 3 * SETTINGS.renewLeaseMs;

/** If one of these is deleted or replaced, the daemon works on what nobody else can see, and must make way. */
function heldFiles({ lock, socket, store, database }: Home): string {
  const files = [lock, ...(database ? [] : [store]), ...(process.platform === 'win32' ? [] : [socket])];
  return files.map((file) => statSync(file, { throwIfNoEntry: false })?.ino).join();
}

async function startEmbedder(store: Store, home: Home, log: DaemonOptions['log']): Promise<Embedder | undefined> {
  let config: Config = {};
  try {
    config = readConfig(home.config);
  } catch {
    // The learner reports it.
  }
  const note = async (status: EmbedderStatus): Promise<void> => {
    if (!home.database) await setMeta(store, 'embedder', JSON.stringify(status)).catch(() => {});
  };
  await note({ state: config.embeddings === false ? 'off' : 'loading' });
  if (config.embeddings === false) return undefined;
  const folder = process.env.WELLWORN_MODEL_DIR || (config.modelDir && resolve(home.root, config.modelDir));
  return new Embedder(modelSource(folder || undefined), (status) => {
    const { state, percent, problem, fix } = status;
    if (percent === undefined) log(`embedding model ${state}${problem ? `: ${problem}. ${fix}` : ''}`);
    else if (percent % 20 === 0) log(`loading the embedding model: ${percent}%`);
    void note(status);
  });
}

async function serve(home: Home, store: Store, { exitWhenIdle, log }: DaemonOptions): Promise<void> {
  const startedAt = Date.now();
  let problem = { message: '', at: 0 };
  const report = (error: NodeJS.ErrnoException): void => {
    const message = error.message || String(error.code);
    if (message !== problem.message) log(`problem: ${message}`);
    problem = { message, at: Date.now() };
  };
  const stopping = new AbortController();
  const stopped = once(stopping.signal, 'abort');
  const stop = (): void => stopping.abort();
  process.on('SIGTERM', stop).on('SIGINT', stop);

  const embedder = await startEmbedder(store, home, log);
  const learner = new Learner(home, store, embedder, report);
  let held = '';
  const work = (): void => {
    if (held && held !== heldFiles(home)) stop();
    else learner.ingest().then(learner.learn).catch(report);
  };
  const checkIn = async (): Promise<void> => {
    if (home.database) await learner.open().then(() => noteHost(store, home, embedder?.status.state ?? 'off'));
  };
  const answer = async (request: DaemonRequest): Promise<unknown> => {
    switch (request.op) {
      case 'status':
        return {
          pid: process.pid,
          startedAt,
          cpuMs: Math.round((process.cpuUsage().user + process.cpuUsage().system) / 1000),
          database: home.database && storeName(home),
          embedder: embedder ? { ...embedder.status, pid: embedder.pid } : { state: 'off' },
          problem: Date.now() - problem.at < PROBLEM_SHOWN_MS ? problem.message : undefined,
        } satisfies DaemonStatus;
      case 'embed':
        return embedder?.embed(String(request.text), true).then((vector) => vector && encodeVector(vector));
      case 'ingest':
        return learner.ingest();
      case 'sync':
        return learner.sync();
      case 'stop':
        return void setImmediate(stop);
      default:
        throw new Error(
          'This daemon does not know that request. Run `wellworn daemon stop` and `wellworn daemon start`.',
        );
    }
  };

  const watcher = watch([home.spool, home.config], { ignoreInitial: true })
    .on('all', work)
    .on('error', (error) => report(error as Error));
  // A watcher can miss events, and the lease needs renewing when none come.
  const timer = setInterval(() => {
    const idle = exitWhenIdle && Date.now() - learner.activeAt > SETTINGS.idleExitMs;
    if (idle) return stop();
    work();
    checkIn()
      .then(() => trimLog(home))
      .catch(report);
  }, SETTINGS.renewLeaseMs);
  const following = home.database && setInterval(() => learner.follow().catch(report), SETTINGS.followMs);
  try {
    await checkIn().catch((error) => (error instanceof Away ? report(error) : Promise.reject(error)));
    const close = await listen(home.socket, answer);
    held = heldFiles(home);
    log(`running in ${home.root} as process ${process.pid}`);
    work();
    await stopped;
    close();
  } finally {
    clearInterval(timer);
    clearInterval(following);
    setTimeout(() => process.exit(), STOP_WITHIN_MS).unref();
    embedder?.close();
    await Promise.all([watcher.close(), learner.close()]);
    if (home.database) await dropHost(store, home).catch(() => {});
    process.off('SIGTERM', stop).off('SIGINT', stop);
  }
}

export async function runDaemon(home: Home, options: DaemonOptions): Promise<'stopped' | 'already-running'> {
  keepHeapSmall();
  // What SQLite and the socket make is private from the first moment.
  process.umask(0o077);
  prepareHome(home);
  const release = takeLock(home.lock);
  if (!release) return 'already-running';
  let store: Store | undefined;
  try {
    store = await connect(home);
    if (home.database) await loadPgBoss();
    else await prepare(store, home);
    await serve(home, store, options);
    return 'stopped';
  } finally {
    await store?.destroy();
    release();
  }
}
