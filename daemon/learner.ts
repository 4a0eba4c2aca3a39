// The daemon's loops. Taking in the spool is quick and never waits for a compile, so a demotion is published at once.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Embedder } from '../models/embedder/embedder.js';
import { type Config, readConfig } from '../runtime/core/config.js';
import { groupBy } from '../runtime/core/group.js';
import { SETTINGS } from '../runtime/core/settings.js';
import { type Home, prepareHome } from '../runtime/shim/home.js';
import { certify } from './certify.js';
import { Compiler, type Due, dueChains } from './compile/compiler.js';
import { type CompileJob, Jobs } from './fleet/jobs.js';
import { ingest } from './ingest/ingest.js';
import { mirror, newsOf, renewLease } from './mirror.js';
import { announce } from './publish.js';
import { prune } from './retention.js';
import { prepare } from './store/open.js';
import type { Store } from './store/tables.js';
import { writing } from './store/write.js';

const AWAIT_OTHERS_MS = 100;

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

const publisher =
  (version: string, config: Config) =>
  async (inside: Store): Promise<void> => {
    await certify(inside, version, config);
    await announce(inside);
  };

export class Learner {
  /** When the spool last had something new. */
  activeAt = Date.now();
  readonly #home: Home;
  readonly #store: Store;
  readonly #compiler: Compiler;
  readonly #report: (error: Error) => void;
  readonly #closing = new AbortController();
  readonly #checked = new Map<string, string>();
  #jobs: Jobs | undefined;
  #opened = false;
  #news = '';
  #certifiedUnder = '';
  #eager = false;

  constructor(home: Home, store: Store, embedder: Embedder | undefined, report: (error: Error) => void) {
    this.#home = home;
    this.#store = store;
    this.#compiler = new Compiler(store, home, embedder);
    this.#report = report;
  }

  /** A fleet's daemon may start while its database is away, so this is tried until it has worked. */
  readonly open: () => Promise<void> = serially(async () => {
    if (this.#opened) return;
    await prepare(this.#store, this.#home);
    await this.#mirror();
    if (this.#home.database) this.#jobs = await Jobs.start(this.#store, this.#home.database);
    this.#opened = true;
  });

  readonly #mirror = serially(() => mirror(this.#store, this.#home, { checked: this.#checked }));

  /** Mirrors what other hosts have changed. It waits neither for the spool nor for a compile. */
  readonly follow: () => Promise<void> = serially(async () => {
    if (!this.#opened || this.#closing.signal.aborted) return;
    const news = await newsOf(this.#store, this.#home);
    if (news !== this.#news) await this.#mirror();
    this.#news = news;
  });

  /** The lease is renewed only here, so it ends when audits are no longer being checked. */
  readonly ingest: () => Promise<void> = serially(async () => {
    if (this.#closing.signal.aborted) return;
    await this.open();
    prepareHome(this.#home);
    if (await ingest(this.#store, this.#home.spool, this.#report)) this.activeAt = Date.now();
    await this.#mirror();
    renewLease(this.#home);
  });

  readonly learn: () => Promise<void> = serially(async () => {
    if (this.#closing.signal.aborted) return;
    const config = readConfig(this.#home.config);
    const eager = this.#eager;
    this.#eager = false;
    const changed = this.#certifiedUnder !== JSON.stringify(config);
    if (await prune(this.#store, config, changed, this.#closing.signal)) await this.#mirror();
    const growth = eager ? SETTINGS.syncGrowth : SETTINGS.recompileGrowth;
    let due = await dueChains(this.#store, growth);
    if (!this.#jobs) await this.#compile(due, config);
    while (this.#jobs && !this.#closing.signal.aborted) {
      await this.#share(this.#jobs, due, growth, config);
      const still = eager ? await dueChains(this.#store, growth) : [];
      due = due.filter((was) => still.some((is) => is.id === was.id && is.compiled_at === was.compiled_at));
      if (!due.length) break;
      await sleep(AWAIT_OTHERS_MS);
    }
    if (!changed) return;
    const compiled = this.#store.selectFrom('chains').select('version').distinct().where('program', 'is not', null);
    for (const { version } of await compiled.execute()) await this.#certify(version, config);
    this.#certifiedUnder = JSON.stringify(config);
  });

  async #compile(due: Due[], config: Config): Promise<void> {
    const { signal } = this.#closing;
    for (const [version, chains] of groupBy(due, ({ version }) => version)) {
      for (const chain of chains) {
        if (signal.aborted) return;
        await this.#compiler.compile(chain, config, signal).catch(this.#report);
      }
      await this.#certify(version, config);
    }
  }

  /** Offers what is due to the fleet, and works until no job waits. */
  async #share(jobs: Jobs, due: Due[], growth: number, config: Config): Promise<void> {
    await jobs.offer(due.map(({ id }) => ({ chain: id, growth })));
    const { signal } = this.#closing;
    // Certified with its result: if this daemon died between the two, no other would know that something is left to do.
    const work = async (job: CompileJob): Promise<void> => {
      for (const chain of await dueChains(this.#store, job.growth, job.chain))
        await this.#compiler.compile(chain, config, signal, publisher(chain.version, config)).catch(this.#report);
    };
    while (!signal.aborted && (await jobs.doNext(work))) await this.#mirror();
  }

  async #certify(version: string, config: Config): Promise<void> {
    await writing(this.#store, publisher(version, config));
    await this.#mirror();
    await nextTurn();
  }

  async sync(): Promise<void> {
    await this.ingest();
    this.#eager = true;
    await this.learn();
    await this.#mirror();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#compiler.close();
    await Promise.allSettled([this.ingest(), this.learn(), this.follow()]);
    await this.#jobs?.stop();
  }
}
