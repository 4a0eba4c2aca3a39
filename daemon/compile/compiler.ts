// Decides which chains are due, compiles them in a worker, and stores the result.
import { Piscina } from 'piscina';
import type { Embedder } from '../../models/embedder/embedder.js';
import type { Config } from '../../runtime/core/config.js';
import { digest } from '../../runtime/core/json.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { encodeVector } from '../../runtime/shim/link.js';
import type { Place } from '../store/open.js';
import { addRevision } from '../store/revisions.js';
import type { ChainRow, Store } from '../store/tables.js';
import { addEvent, writing } from '../store/write.js';
import type { Job, JobResult } from './worker.js';

export type Due = Pick<ChainRow, 'id' | 'version' | 'cases' | 'compiled_cases' | 'compiled_at' | 'epoch' | 'failures'>;

const LEAST_GROWTH = 5;
const WORKER_IDLE_MS = 30_000;

function isDue({ cases, compiled_cases, compiled_at, failures }: Due, growth: number): boolean {
  const added = cases - compiled_cases;
  const patience = 2 ** failures;
  if (Date.now() - compiled_at > SETTINGS.recompileAfterMs * patience) return true;
  return added >= patience * Math.max(LEAST_GROWTH, growth * Math.min(compiled_cases, SETTINGS.casesPerChain));
}

export async function dueChains(store: Store, growth: number, only?: string): Promise<Due[]> {
  const hot = await store
    .selectFrom('chains')
    .select(['id', 'version', 'cases', 'compiled_cases', 'compiled_at', 'epoch', 'failures'])
    .where('cases', '>=', SETTINGS.hotCount)
    .whereRef('cases', '>', 'compiled_cases')
    .$if(only !== undefined, (query) => query.where('id', '=', only ?? ''))
    .orderBy('cases')
    .execute();
  return hot.filter((chain) => isDue(chain, growth));
}

/** One thread: the other cores belong to the host agent. */
const newPool = (): Piscina<Job, JobResult> =>
  new Piscina({
    filename: new URL('worker.js', import.meta.url).href,
    minThreads: 0,
    maxThreads: 1,
    idleTimeout: WORKER_IDLE_MS,
  });

export class Compiler {
  readonly #store: Store;
  readonly #place: Place;
  readonly #embedder: Embedder | undefined;
  #pool = newPool();

  constructor(store: Store, place: Place, embedder: Embedder | undefined) {
    this.#store = store;
    this.#place = place;
    this.#embedder = embedder;
  }

  /** A compile that fails leaves the chain as it was, and is tried again later each time. `also` is stored with the result. */
  async compile(
    { id, cases, epoch, failures }: Due,
    config: Config,
    signal: AbortSignal,
    also?: (inside: Store) => Promise<void>,
  ): Promise<void> {
    const update = (inside: Store) => inside.updateTable('chains').where('id', '=', id).where('epoch', '=', epoch);
    const done = { compiled_cases: cases, compiled_at: Date.now() };
    const run = (embeddings: Job['embeddings']): Promise<JobResult> =>
      this.#pool.run(
        { place: this.#place, chain: id, config, embeddings },
        { signal: AbortSignal.timeout(SETTINGS.compileTimeoutMs) },
      );
    try {
      let result = await run(this.#embedder ? 'ask' : 'off');
      if ('missing' in result) result = await run((await this.#embed(result.missing)) ? 'stored' : 'off');
      if ('missing' in result) return;
      const { program, evidence, borrowed, through } = result;
      await writing(this.#store, async (inside) => {
        const row = await update(inside)
          .set({ ...done, evidence, borrowed: Number(borrowed), failures: 0 })
          .returning('program')
          .executeTakeFirst();
        if (row && row.program !== program)
          await addRevision(inside, { chain: id, program, through, origin: borrowed ? 'borrowed' : 'compiled' });
        await also?.(inside);
      });
    } catch (error) {
      if (signal.aborted) return;
      // Piscina keeps a thread that hangs before it has taken its task.
      this.close().catch(() => {});
      this.#pool = newPool();
      await writing(this.#store, async (inside) => {
        await update(inside)
          .set({ ...done, failures: failures + 1 })
          .execute();
        await addEvent(inside, { kind: 'compile-failed', chain: id, detail: (error as Error).message });
      });
      throw error;
    }
  }

  async #embed(texts: string[]): Promise<boolean> {
    for (const text of texts) {
      const vector = await this.#embedder?.embed(text);
      if (!vector) return false;
      const row = { hash: digest(text), seen_at: Date.now(), vector: encodeVector(vector) };
      await this.#store
        .insertInto('embeddings')
        .values(row)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
    return true;
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }
}
