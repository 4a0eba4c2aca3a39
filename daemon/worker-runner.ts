// Runs compiles in a worker thread, so that ingest and the socket never wait for one.
import { MessageChannel } from 'node:worker_threads';
import { Piscina } from 'piscina';
import type { Environment } from '../runtime/core/environment.js';
import type { CompileResult, CompileRunner } from './compile/job.js';
import type { Place } from './store/open.js';
import type { WorkerTask } from './worker.js';

/** There is one thread, because the other cores belong to the host agent. */
function newPool(idleTimeout: number): Piscina<WorkerTask, CompileResult> {
  const filename = new URL('worker.js', import.meta.url).href;
  // With atomics, an idle thread would be blocked, and would not notice that its connection to the store was lost.
  return new Piscina({ filename, minThreads: 0, maxThreads: 1, idleTimeout, atomics: 'disabled' });
}

/** Its thread ends when it has had no job for `idleMs`. */
export function workerRunner(place: Place, settings: Environment['settings'], idleMs: number): CompileRunner {
  let pool: Piscina<WorkerTask, CompileResult> | undefined;
  let closed = false;
  return {
    async run(job, embedAll) {
      if (closed) throw new Error('the daemon is stopping');
      pool ??= newPool(idleMs);
      // Piscina does not fail a task whose thread ends while it is starting.
      const ended = new AbortController();
      const onEnd = (): void => ended.abort(new Error('the thread that compiles has ended'));
      const current = pool.once('workerDestroy', onEnd);
      const signal = AbortSignal.any([ended.signal, AbortSignal.timeout(settings.compileTimeoutMs)]);
      // The job asks through this channel for the embeddings that it lacks, since the embedder belongs to this thread.
      const { port1: here, port2: port } = new MessageChannel();
      here.on('message', (texts: string[]) =>
        embedAll(texts).then(
          () => here.postMessage(null),
          (error) => ended.abort(error),
        ),
      );
      try {
        return await current.run({ place, settings, job, port }, { signal, transferList: [port] });
      } catch (error) {
        // Piscina keeps a thread that hangs before it has taken its task, so the next job gets a new pool.
        current.destroy().catch(() => {});
        pool = undefined;
        throw error;
      } finally {
        current.off('workerDestroy', onEnd);
        here.close();
      }
    },
    async close() {
      closed = true;
      await pool?.destroy();
    },
  };
}
