// The daemon's two loops. Taking in the spool is quick and never waits for a compile, so a demotion is published at once.
import type { Embedder } from '../models/embedder.js';
import { type Config, readConfig } from '../runtime/config.js';
import { groupBy } from '../runtime/group.js';
import { type Home, prepareHome } from '../runtime/home/home.js';
import { SETTINGS } from '../runtime/settings.js';
import { certify } from './certify/certify.js';
import { Compiler, dueChains } from './compile/compiler.js';
import { ingest } from './ingest/ingest.js';
import { announce, mirror, renewLease } from './publish.js';
import type { Store } from './store/tables.js';
import { writing } from './store/write.js';

/** Runs `work` once at a time. All who ask while it runs share the next run. */
function serially(work: () => Promise<void>): () => Promise<void> {
  let last: Promise<void> = Promise.resolve();
  let next: Promise<void> | undefined;
  const start = (): Promise<void> => {
    next = undefined;
    return work();
  };
  return () => {
    next ??= last.then(start, start);
    last = next;
    return next;
  };
}

export class Learner {
  /** When the spool last had something new. */
  activeAt = Date.now();
  readonly #home: Home;
  readonly #store: Store;
  readonly #compiler: Compiler;
  readonly #report: (error: Error) => void;
  readonly #closing = new AbortController();
  #certifiedUnder = '';
  #eager = false;

  constructor(home: Home, store: Store, embedder: Embedder | undefined, report: (error: Error) => void) {
    this.#home = home;
    this.#store = store;
    this.#compiler = new Compiler(store, home.store, embedder);
    this.#report = report;
  }

  /** The lease is renewed only here, so it ends when audits are no longer being checked. */
  readonly ingest: () => Promise<void> = serially(async () => {
    if (this.#closing.signal.aborted) return;
    prepareHome(this.#home);
    if (await ingest(this.#store, this.#home.spool, this.#report)) this.activeAt = Date.now();
    await mirror(this.#store, this.#home);
    renewLease(this.#home);
  });

  readonly learn: () => Promise<void> = serially(async () => {
    const { signal } = this.#closing;
    if (signal.aborted) return;
    const config = readConfig(this.#home.config);
    const growth = this.#eager ? SETTINGS.syncGrowth : SETTINGS.recompileGrowth;
    this.#eager = false;
    for (const [version, chains] of groupBy(await dueChains(this.#store, growth), ({ version }) => version)) {
      for (const chain of chains) {
        if (signal.aborted) return;
        await this.#compiler.compile(chain, config, signal).catch(this.#report);
      }
      await this.#certify([version], config);
    }
    if (this.#certifiedUnder === JSON.stringify(config)) return;
    const all = await this.#store
      .selectFrom('chains')
      .select('version')
      .distinct()
      .where('program', 'is not', null)
      .execute();
    await this.#certify(
      all.map(({ version }) => version),
      config,
    );
    this.#certifiedUnder = JSON.stringify(config);
  });

  async #certify(versions: string[], config: Config): Promise<void> {
    await writing(this.#store, async (inside) => {
      for (const version of versions) await certify(inside, version, config);
      await announce(inside);
    });
    await mirror(this.#store, this.#home);
  }

  async sync(): Promise<void> {
    await this.ingest();
    this.#eager = true;
    await this.learn();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#compiler.close();
    await Promise.allSettled([this.ingest(), this.learn()]);
  }
}
