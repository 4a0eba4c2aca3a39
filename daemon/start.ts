// Starts an engine in this process, as the daemon of a home: it holds the home's lock and answers on its socket.
import { once } from 'node:events';
import type { Embedder } from '../models/embedder/embedder.js';
import type { Environment } from '../runtime/core/environment.js';
import { type Home, prepareHome } from '../runtime/shim/home.js';
import { answerWith } from './answers.js';
import { workInBackground } from './background.js';
import { type CompileRunner, inlineRunner } from './compile/job.js';
import { startEmbedder } from './embedder.js';
import { Engine } from './engine.js';
import { dropHost, noteHost } from './fleet/hosts.js';
import { type HttpOptions, listenOnHttp } from './http/server.js';
import { takeLock } from './lock.js';
import { Problems } from './problems.js';
import { listen } from './server.js';
import { Away, connect, prepare } from './store/open.js';
import type { Store } from './store/store.js';

export interface StartOptions {
  environment: Environment;
  /** By default, compiles run on this thread. */
  runner?: CompileRunner;
  /** Makes the runner of the second lane, in which chains pass a slow compile. Without it there is one lane. */
  newRunner?(): CompileRunner;
  /** By default the engine starts the one that the config asks for. One that is given here is left open. */
  embedder?: Pick<Embedder, 'embed' | 'model' | 'status' | 'pid'>;
  /** A folder with the embedding model, in place of the config's. */
  modelDir?: string;
  /** Whether it watches the spool and renews the lease by itself. By default it works only when it is asked to. */
  background?: boolean;
  /** In the background, it stops once the spool has long had nothing new. */
  exitWhenIdle?: boolean;
  /** With this it answers shims on other hosts too, and serves metrics and a health check. */
  http?: HttpOptions;
  /** This is asked once the home's lock is held, which may take a while. With true, the engine opens nothing. */
  isCalledOff?(): boolean;
  log?(line: string): void;
}

export interface RunningEngine {
  engine: Engine;
  store: Store;
  /** Where it listens for HTTP, if it does. */
  url?: string;
  /** This is aborted when it begins to stop, whoever asked for that. */
  stopping: AbortSignal;
  /** This settles when it has closed everything, and has released the home. */
  stopped: Promise<void>;
  stop(): Promise<void>;
}

type Cleanup = () => unknown;

/** Runs each, the last one first, even if another fails. */
async function cleanUp(cleanups: Cleanup[]): Promise<void> {
  const last = cleanups.pop();
  if (!last) return;
  try {
    await last();
  } finally {
    await cleanUp(cleanups);
  }
}

/** Opens the parts one after another, and adds to `cleanups` how each is closed. */
async function open(home: Home, options: StartOptions, cleanups: Cleanup[], stop: () => void) {
  const { environment, newRunner, modelDir, exitWhenIdle, log = () => {} } = options;
  const store = await connect(home, environment);
  cleanups.push(() => store.destroy());
  if (home.database) cleanups.push(() => dropHost(store, home).catch(() => {}));
  else await prepare(store, home);

  const problems = new Problems(environment, log);
  const { report } = problems;
  const ownEmbedder = options.embedder ? undefined : await startEmbedder(store, home, { modelDir, log });
  const embedder = options.embedder ?? ownEmbedder;
  const engine = new Engine({
    home,
    store,
    embedder,
    runner: options.runner ?? inlineRunner(store),
    newRunner,
    report,
  });
  // The embedder is closed first, because a compile may be waiting for it.
  cleanups.push(() => engine.close());
  cleanups.push(() => ownEmbedder?.close());

  const checkIn = async (): Promise<void> => {
    if (!home.database) return;
    await engine.open();
    await noteHost(store, home, embedder?.status.state ?? 'off');
  };
  await checkIn().catch((error) => (error instanceof Away ? report(error) : Promise.reject(error)));
  let url: string | undefined;
  const answer = answerWith({ home, engine, embedder, environment, problems, stop, url: () => url });
  if (options.http) {
    const listening = await listenOnHttp(options.http, { home, store, answer, open: engine.open, report, log });
    cleanups.push(listening.close);
    url = listening.url;
  }
  cleanups.push(await listen(home.socket, answer));
  log(`running in ${home.root} as process ${process.pid}`);
  if (options.background)
    cleanups.push(workInBackground({ home, engine, environment, exitWhenIdle, checkIn, report, stop }));
  return { engine, store, url };
}

/** Gives nothing if the home has a daemon already, or if the start was called off. */
export async function startEngine(home: Home, options: StartOptions): Promise<RunningEngine | undefined> {
  prepareHome(home);
  const release = takeLock(home.lock);
  if (!release) return undefined;
  if (options.isCalledOff?.()) {
    release();
    return undefined;
  }
  const cleanups: Cleanup[] = [release];
  const stopping = new AbortController();
  const askedToStop = once(stopping.signal, 'abort');
  try {
    const { engine, store, url } = await open(home, options, cleanups, () => stopping.abort());
    const stopped = askedToStop.then(() => cleanUp(cleanups));
    const stop = (): Promise<void> => {
      stopping.abort();
      return stopped;
    };
    return { engine, store, url, stopping: stopping.signal, stopped, stop };
  } catch (error) {
    await cleanUp(cleanups);
    throw error;
  }
}
