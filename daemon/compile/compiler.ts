// Has a chain compiled, with the embeddings that it needs, and publishes the result.
import type { Embedder } from '../../models/embedder/embedder.js';
import type { Config } from '../../runtime/core/config.js';
import type { Certifier } from '../certify/certifier.js';
import { applyEvent } from '../store/apply.js';
import { type GrownChain, hasProgram } from '../store/chains.js';
import { saveEmbedding } from '../store/content.js';
import type { Store } from '../store/store.js';
import { writing } from '../store/transaction.js';
import type { CompileResult, CompileRunner } from './job.js';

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

/** Gives whether every text now has an embedding. */
async function embedAll({ store, embedder, closing }: Compiler, texts: string[]): Promise<boolean> {
  for (const text of texts) {
    closing.throwIfAborted();
    const vector = await embedder?.embed(text);
    if (!vector) return false;
    await saveEmbedding(store, text, vector, embedder?.model);
  }
  return true;
}

async function run(compiler: Compiler, chain: string, config: Config): Promise<CompileResult> {
  const { runner, embedder } = compiler;
  const job = { chain, config, embeddingModel: embedder?.model };
  const result = await runner.run({ ...job, embeddings: embedder ? 'ask' : 'off' });
  if (!('missing' in result)) return result;
  return runner.run({ ...job, embeddings: (await embedAll(compiler, result.missing)) ? 'stored' : 'off' });
}

/** A compile that fails leaves the chain's program as it was. The failure is noted, and then thrown. */
export async function compileChain(compiler: Compiler, chain: GrownChain): Promise<void> {
  const { store, certifier, config, closing } = compiler;
  const start = { epoch: chain.epoch, cases: chain.cases, at: store.environment.now() };
  try {
    const result = await run(compiler, chain.id, config());
    if ('missing' in result) return;
    const { evidence, borrowed } = result;
    await certifier.publish(chain.version, config(), async (inside) => {
      const isNew = result.program && !(await hasProgram(inside, chain.id, result.program.text));
      const program = isNew ? result.program : undefined;
      await applyEvent(inside, [chain.id], { type: 'compiled', start, program, evidence, borrowed });
    });
  } catch (error) {
    if (closing.aborted) return;
    const { message } = error as Error;
    await writing(store, (inside) => applyEvent(inside, [chain.id], { type: 'compile-failed', start, message }));
    throw error;
  }
}
