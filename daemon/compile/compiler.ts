// Has a version compiled, with the embeddings that it needs, and publishes the result.
import type { Embedder } from '../../models/embedder/embedder.js';
import type { Config } from '../../runtime/core/config.js';
import type { Certifier } from '../certify/certifier.js';
import { changeChains } from '../store/apply.js';
import { hasProgram } from '../store/chains.js';
import { saveEmbedding } from '../store/content.js';
import type { Store } from '../store/store.js';
import { writing } from '../store/transaction.js';
import type { DueVersion } from './due.js';
import type { CompileRunner } from './job.js';

export interface Compiler {
  store: Store;
  runner: CompileRunner;
  embedder: Pick<Embedder, 'embed' | 'model'> | undefined;
  certifier: Certifier;
  /** The config may be edited during a compile, and its result is certified under the new one. */
  config(): Config;
  /** Once this is aborted, a compile that fails has only been cut short. */
  closing: AbortSignal;
}

async function embedAll({ store, embedder, closing }: Compiler, texts: string[]): Promise<void> {
  for (const text of texts) {
    closing.throwIfAborted();
    const vector = await embedder?.embed(text);
    if (!vector) return;
    await saveEmbedding(store, text, vector, embedder?.model);
  }
}

/** A compile that fails leaves the version's programs as they were. The failure is noted, and then thrown. */
export async function compileVersion(compiler: Compiler, { id: version, chains }: DueVersion): Promise<void> {
  const { store, runner, embedder, certifier, config, closing } = compiler;
  const at = store.environment.now();
  const ids = chains.map(({ id }) => id);
  try {
    const job = { version, config: config(), embeddings: embedder !== undefined, embeddingModel: embedder?.model };
    const results = await runner.run(job, (texts) => embedAll(compiler, texts));
    await certifier.publish(version, config(), (inside) =>
      changeChains(inside, ids, async ({ apply }) => {
        // A chain that has changed meanwhile drops its own result, so a demotion costs the others nothing. `forget` changes all.
        for (const { id, epoch, cases } of chains) {
          const { program, evidence = null, borrowed = false } = results.find(({ chain }) => chain === id) ?? {};
          const isNew = program && !(await hasProgram(inside, id, program.text));
          const start = { epoch, cases, at };
          await apply(id, { type: 'compiled', start, program: isNew ? program : undefined, evidence, borrowed });
        }
      }),
    );
  } catch (error) {
    if (closing.aborted) return;
    const { message } = error as Error;
    await writing(store, (inside) =>
      changeChains(inside, ids, async ({ apply }) => {
        for (const [index, { id, epoch, cases }] of chains.entries()) {
          await apply(id, {
            type: 'compile-failed',
            start: { epoch, cases, at },
            message: index ? undefined : message,
          });
        }
      }),
    );
    throw error;
  }
}
