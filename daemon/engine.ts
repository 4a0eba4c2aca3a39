// The daemon's work, as loops that run when they are called. The engine starts nothing by itself and holds no socket, so
// a test or a simulation can drive it. Ingest never waits for a compile to be run, so a demotion is published at once.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Config } from '../runtime/core/config.js';
import { type Home, prepareHome } from '../runtime/shim/home.js';
import { configInForce } from '../runtime/shim/permissions.js';
import { Certifier } from './certify/certifier.js';
import type { CompileStatus } from './compile/backlog.js';
import { type LaneParts, Lanes } from './compile/lanes.js';
import { Jobs } from './fleet/jobs.js';
import { ingest } from './ingest/ingest.js';
import { serially } from './loops/serially.js';
import { Publisher } from './publish/publisher.js';
import { prune } from './retention.js';
import { compiledVersions } from './store/chains.js';
import { getMeta } from './store/meta.js';
import { prepare } from './store/open.js';
import type { Store } from './store/store.js';
import { VOUCH_STAMP } from './store/vouches.js';

export interface EngineParts extends Pick<LaneParts, 'embedder' | 'runner' | 'newRunner'> {
  home: Home;
  /** The engine takes the time and the settings from the environment with which this was opened. */
  store: Store;
  /** Gets what goes wrong with one file or one version, which holds up no other. */
  report(error: Error): void;
}

export class Engine {
  /** When the spool last had something new. */
  activeAt: number;
  readonly #home: Home;
  readonly #store: Store;
  readonly #report: EngineParts['report'];
  readonly #certifier: Certifier;
  readonly #publisher: Publisher;
  readonly #lanes: Lanes;
  readonly #closing = new AbortController();
  /** The queue of a fleet's compiles. A home with a store of its own has none. */
  #jobs: Jobs | undefined;
  #opened = false;
  /** The config as it was last read. */
  #config: Config = {};
  /** The config and the latest vouch, as JSON, under which all versions were last certified. */
  #certifiedUnder = '';

  constructor({ home, store, embedder, runner, newRunner, report }: EngineParts) {
    const closing = this.#closing.signal;
    this.#home = home;
    this.#store = store;
    this.#report = report;
    this.#certifier = new Certifier(store);
    this.#publisher = new Publisher(store, home, closing);
    this.#lanes = new Lanes({
      store,
      runner,
      newRunner,
      embedder,
      closing,
      report,
      certifier: this.#certifier,
      config: () => this.#config,
      jobs: () => this.#jobs,
      published: () => this.#published(),
    });
    this.activeAt = store.environment.now();
  }

  get compiles(): CompileStatus {
    return this.#lanes.status;
  }

  get #closed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** A fleet's daemon may start while its database is away, so this is tried until it has worked. */
  readonly open: () => Promise<void> = serially(async () => {
    if (this.#opened) return;
    await prepare(this.#store, this.#home);
    await this.#publisher.mirror();
    if (this.#home.database) this.#jobs = await Jobs.start(this.#store, this.#home.database);
    this.#opened = true;
  });

  /** Mirrors what other hosts have changed. It waits neither for the spool nor for a compile. */
  async follow(): Promise<void> {
    if (this.#opened && !this.#closed) await this.#publisher.follow();
  }

  /** Takes in the spool. The lease is renewed only here, so it ends when audits are no longer being checked. */
  readonly ingest: () => Promise<void> = serially(async () => {
    if (this.#closed) return;
    const { environment } = this.#store;
    await this.open();
    prepareHome(this.#home);
    if (await ingest(this.#store, this.#home.spool, this.#report)) this.activeAt = environment.now();
    await this.#publisher.follow();
    this.#publisher.renewLease();
  });

  /** Prunes, and certifies all versions again if the config has changed or an edit was vouched for. It waits for no compile. */
  readonly #upkeep = serially(async () => {
    if (this.#closed) return;
    const config = configInForce(this.#home);
    this.#config = config;
    const terms = JSON.stringify([config, await getMeta(this.#store, VOUCH_STAMP)]);
    const termsChanged = this.#certifiedUnder !== terms;
    if (await prune(this.#store, config, { force: termsChanged, signal: this.#closing.signal }))
      await this.#published();
    if (!termsChanged) return;
    for (const version of await compiledVersions(this.#store)) {
      if (this.#closed) return;
      await this.#certifier.publish(version, config);
      await this.#published();
    }
    this.#certifiedUnder = terms;
  });

  /** Does the upkeep, and compiles the versions that are due. It may be called again while a slow compile goes on. */
  readonly learn = async (): Promise<void> => {
    await this.#upkeep();
    await this.#lanes.compileDue();
    await this.follow();
  };

  /** Learns from all that is in the spool now, and has the result in the home's files when it ends. */
  async sync(): Promise<void> {
    await this.ingest();
    await this.#upkeep();
    await this.#lanes.compileForSync();
    await this.#publisher.mirror();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    // Each of these waits for its loop to end, and then does nothing.
    await Promise.allSettled([this.#lanes.close(), this.ingest(), this.#upkeep()]);
    await this.#publisher.follow().catch(() => {});
    await this.#jobs?.stop();
  }

  /** The mirror is not waited for, so that with a large catalog many changes share one. */
  async #published(): Promise<void> {
    this.follow().catch(this.#report);
    // SQLite works on this thread, and shims may be waiting for embeddings.
    await nextTurn();
  }
}
