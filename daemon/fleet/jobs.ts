// Shares a fleet's compiles out through pg-boss. A job only names a chain. Whether a chain is due stands in the store
// until its result does, so the work of a daemon that dies is simply offered again.
import { sql } from 'kysely';
import type PgBoss from 'pg-boss';
import { SETTINGS } from '../../runtime/core/settings.js';
import { endIfSilentFor, peer, poolSettings, SCHEMA } from '../store/postgres.js';
import type { Store } from '../store/tables.js';

export interface CompileJob {
  chain: string;
  growth: number;
}

const QUEUE = 'compile';
/** A compile may run twice, with the embedding of its texts in between. */
const LONGEST_JOB_MS = 3 * SETTINGS.compileTimeoutMs;

export const loadPgBoss = (): Promise<typeof PgBoss> => peer('pg-boss', import('pg-boss'));

export class Jobs {
  readonly #store: Store;
  readonly #boss: PgBoss;

  private constructor(store: Store, boss: PgBoss) {
    this.#store = store;
    this.#boss = boss;
  }

  static async start(store: Store, database: string): Promise<Jobs> {
    const Boss = await loadPgBoss();
    const boss = new Boss({ ...poolSettings(database, 1), schema: `${SCHEMA}_jobs`, schedule: false });
    // Its upkeep fails while the database is away, which the daemon's own queries report.
    boss.on('error', () => {});
    const jobs = new Jobs(store, boss);
    try {
      await boss.start();
      // With this policy, at most one job waits for each chain.
      await boss.createQueue(QUEUE, {
        name: QUEUE,
        policy: 'short',
        retryLimit: 0,
        expireInSeconds: LONGEST_JOB_MS / 1000,
      });
      return jobs;
    } catch (error) {
      await jobs.stop();
      throw error;
    }
  }

  async offer(jobs: CompileJob[]): Promise<void> {
    if (jobs.length) await this.#boss.insert(jobs.map((data) => ({ name: QUEUE, data, singletonKey: data.chain })));
  }

  /** Does the next job, unless another daemon is at work on its chain. Gives whether there was one. */
  async doNext(work: (job: CompileJob) => Promise<void>): Promise<boolean> {
    const [job] = await this.#boss.fetch<CompileJob>(QUEUE);
    if (!job) return false;
    try {
      await this.#store.transaction().execute(async (held) => {
        await endIfSilentFor(held, LONGEST_JOB_MS);
        const key = `${SCHEMA} ${job.data.chain}`;
        const lock = sql<{ ours: boolean }>`select pg_try_advisory_xact_lock(hashtextextended(${key}, 0)) as ours`;
        if ((await lock.execute(held)).rows[0]?.ours) await work(job.data);
      });
    } finally {
      await this.#boss.deleteJob(QUEUE, job.id);
    }
    return true;
  }

  stop(): Promise<void> {
    return this.#boss.stop({ graceful: false }).catch(() => {});
  }
}
