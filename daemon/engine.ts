// The daemon's work, as loops that run when they are called. The engine holds no timer and no socket, so a test or a
// simulation can drive it. Ingest never waits for a compile to be run, so a demotion is published at once.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../runtime/core/config.js';
import { readConfig } from '../runtime/shim/config-file.js';
import { type Home, prepareHome } from '../runtime/shim/home.js';
import { Certifier } from './certify/certifier.js';
import { type Compiler, compileChain } from './compile/compiler.js';
import { dueChains } from './compile/due.js';
import { Jobs } from './fleet/jobs.js';
import { ingest } from './ingest/ingest.js';
import { mirror, newsOf, renewLease } from './publish/mirror.js';
import { prune } from './retention.js';
import { serially } from './serially.js';
import { compiledVersions, type GrownChain } from './store/chains.js';
import { prepare } from './store/open.js';
import type { Store } from './store/store.js';

export interface EngineParts extends Pick<Compiler, 'embedder' | 'runner'> {
  home: Home;
  /** The engine takes the time and the settings from the environment with which this was opened. */
  store: Store;
  /** Gets what goes wrong with one file or one chain, which holds up no other. */
  report(error: Error): void;
}

const AWAIT_OTHER_HOSTS_MS = 100;

export class Engine {
  /** When the spool last had something new. */
  activeAt: number;
  readonly #home: Home;
  readonly #store: Store;
  readonly #report: EngineParts['report'];
  readonly #compiler: Compiler;
  readonly #closing = new AbortController();
  readonly #checkedFiles = new Map<string, string>();
  /** The queue of a fleet's compiles. A home with a store of its own has none. */
  #jobs: Jobs | undefined;
  #opened = false;
  #news = '';
  /** The config, as JSON, under which all versions were last certified. */
  #certifiedUnder = '';
  /** Whether a `sync` waits for the next round of learning. */
  #syncing = false;

  constructor({ home, store, embedder, runner, report }: EngineParts) {
    this.#home = home;
    this.#store = store;
    this.#report = report;
    this.#compiler = { store, runner, embedder, certifier: new Certifier(store), closing: this.#closing.signal };
    this.activeAt = store.environment.now();
  }

  get #closed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** A fleet's daemon may start while its database is away, so this is tried until it has worked. */
  readonly open: () => Promise<void> = serially(async () => {
    if (this.#opened) return;
    await prepare(this.#store, this.#home);
    await this.#mirror();
    if (this.#home.database) this.#jobs = await Jobs.start(this.#store, this.#home.database);
    this.#opened = true;
  });

  readonly #mirror = serially(() => mirror(this.#store, this.#home, { checked: this.#checkedFiles }));

  /** Mirrors what other hosts have changed. It waits neither for the spool nor for a compile. */
  readonly follow: () => Promise<void> = serially(async () => {
    if (!this.#opened || this.#closed) return;
    const news = await newsOf(this.#store, this.#home);
    if (news !== this.#news) await this.#mirror();
    this.#news = news;
  });

  /** Takes in the spool. The lease is renewed only here, so it ends when audits are no longer being checked. */
  readonly ingest: () => Promise<void> = serially(async () => {
    if (this.#closed) return;
    const { environment } = this.#store;
    await this.open();
    prepareHome(this.#home);
    if (await ingest(this.#store, this.#home.spool, this.#report)) this.activeAt = environment.now();
    await this.#mirror();
    renewLease(this.#home, environment);
  });

  /** Prunes, compiles the chains that are due, and certifies all versions again if the config has changed. */
  readonly learn: () => Promise<void> = serially(async () => {
    if (this.#closed) return;
    const { settings } = this.#store.environment;
    const config = readConfig(this.#home.config);
    const syncing = this.#syncing;
    this.#syncing = false;
    const configChanged = this.#certifiedUnder !== JSON.stringify(config);
    if (await prune(this.#store, config, { force: configChanged, signal: this.#closing.signal })) await this.#mirror();

    const growth = syncing ? settings.syncGrowth : settings.recompileGrowth;
    if (this.#jobs) await this.#compileWithFleet(this.#jobs, growth, config, syncing);
    else await this.#compile(await dueChains(this.#store, growth), config);

    if (!configChanged) return;
    for (const version of await compiledVersions(this.#store)) {
      await this.#compiler.certifier.publish(version, config);
      await this.#published();
    }
    this.#certifiedUnder = JSON.stringify(config);
  });

  /** Learns from all that is in the spool now, and has the result in the home's files when it ends. */
  async sync(): Promise<void> {
    await this.ingest();
    this.#syncing = true;
    await this.learn();
    await this.#mirror();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#compiler.runner.close();
    // Each of these waits for its loop to end, and then does nothing.
    await Promise.allSettled([this.ingest(), this.learn(), this.follow()]);
    await this.#jobs?.stop();
  }

  async #compile(due: GrownChain[], config: Config): Promise<void> {
    for (const chain of due) {
      if (this.#closed) return;
      await compileChain(this.#compiler, chain, config).catch(this.#report);
      await this.#published();
    }
  }

  /** Offers what is due to the fleet, and works until no job waits. For a `sync`, it waits for the other hosts too. */
  async #compileWithFleet(jobs: Jobs, growth: number, config: Config, awaitOthers: boolean): Promise<void> {
    let awaited = await dueChains(this.#store, growth);
    while (!this.#closed) {
      await jobs.offer(awaited.map(({ id }) => ({ chain: id, growth })));
      await jobs.work(this.#closing.signal, async (job) =>
        this.#compile(await dueChains(this.#store, job.growth, job.chain), config),
      );
      if (!awaitOthers) return;
      const due = await dueChains(this.#store, growth);
      awaited = awaited.filter((was) => due.some((is) => is.id === was.id && is.compiled_at === was.compiled_at));
      if (!awaited.length) return;
      await sleep(AWAIT_OTHER_HOSTS_MS);
    }
  }

  async #published(): Promise<void> {
    await this.#mirror();
    // SQLite works on this thread, and shims may be waiting for embeddings.
    await nextTurn();
  }
}
