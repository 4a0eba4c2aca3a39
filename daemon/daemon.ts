// The daemon's life: takes the home's lock, starts its parts, and stops them.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { watch } from 'chokidar';
import { Embedder, type EmbedderStatus, modelSource } from '../models/embedder.js';
import { type Config, readConfig } from '../runtime/config.js';
import { type Home, prepareHome, writeAtomically } from '../runtime/home/home.js';
import { type DaemonRequest, encodeVector } from '../runtime/home/link.js';
import { SETTINGS } from '../runtime/settings.js';
import { Learner } from './learner.js';
import { takeLock } from './lock.js';
import { listen } from './server.js';
import type { DaemonStatus } from './status.js';
import { openStore } from './store/open.js';
import type { Store } from './store/tables.js';
import { getMeta, setMeta } from './store/write.js';

export interface DaemonOptions {
  exitWhenIdle?: boolean;
  log(line: string): void;
}

const PROBLEM_SHOWN_MS = 3 * SETTINGS.renewLeaseMs;

/** Scopes in the store were hashed with its salt, so a store that was copied without the salt file restores it. */
async function keepSalt(store: Store, home: Home, salt: string): Promise<void> {
  const stored = await getMeta(store, 'salt');
  if (!stored) await setMeta(store, 'salt', salt);
  else if (stored !== salt) writeAtomically(home.salt, stored);
}

async function startEmbedder(store: Store, home: Home, log: DaemonOptions['log']): Promise<Embedder | undefined> {
  let config: Config = {};
  try {
    config = readConfig(home.config);
  } catch {
    // The learner reports it.
  }
  const note = (status: EmbedderStatus): Promise<void> =>
    setMeta(store, 'embedder', JSON.stringify(status)).catch(() => {});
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
  const report = ({ message }: Error): void => {
    if (message !== problem.message) log(`problem: ${message}`);
    problem = { message, at: Date.now() };
  };
  const stopping = new AbortController();
  const stopped = once(stopping.signal, 'abort');
  const stop = (): void => stopping.abort();
  process.on('SIGTERM', stop).on('SIGINT', stop);

  const embedder = await startEmbedder(store, home, log);
  const learner = new Learner(home, store, embedder, report);
  const work = (): void => void learner.ingest().then(learner.learn).catch(report);
  const answer = async (request: DaemonRequest): Promise<unknown> => {
    switch (request.op) {
      case 'status':
        return {
          pid: process.pid,
          startedAt,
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
    if (idle || !existsSync(home.store)) stop();
    else work();
  }, SETTINGS.renewLeaseMs);
  try {
    const close = await listen(home.socket, answer);
    log(`running in ${home.root} as process ${process.pid}`);
    work();
    await stopped;
    close();
  } finally {
    clearInterval(timer);
    embedder?.close();
    await Promise.all([watcher.close(), learner.close()]);
    process.off('SIGTERM', stop).off('SIGINT', stop);
  }
}

export async function runDaemon(home: Home, options: DaemonOptions): Promise<'stopped' | 'already-running'> {
  const salt = prepareHome(home);
  const release = takeLock(home.lock);
  if (!release) return 'already-running';
  let store: Store | undefined;
  try {
    store = await openStore(home.store);
    await keepSalt(store, home, salt);
    await serve(home, store, options);
    return 'stopped';
  } finally {
    await store?.destroy();
    release();
  }
}
