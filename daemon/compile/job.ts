// The long part of a compile. It only reads the store, and takes and gives plain data, so it can run in another thread.
import { compile, needsEmbeddings } from '../../models/compile/compile.js';
import { usesEmbedding } from '../../runtime/core/chain/chain.js';
import type { Config } from '../../runtime/core/config.js';
import type { StoredProgram } from '../lifecycle/events.js';
import { loadVectors } from '../store/cases.js';
import type { Store } from '../store/store.js';
import { storedProgram } from './program.js';
import { loadTrainingSet } from './training-set.js';

export interface CompileJob {
  chain: string;
  config: Config;
  /** With `ask`, the job gives back the texts that lack an embedding. With `stored`, it makes do without them. */
  embeddings: 'ask' | 'stored' | 'off';
}

export type CompileResult = { missing: string[] } | { program: StoredProgram; evidence: string; borrowed: boolean };

/** Where jobs are run. */
export interface CompileRunner {
  run(job: CompileJob): Promise<CompileResult>;
  /** Ends a job that is under way, if it can. */
  close(): Promise<void>;
}

export async function runJob(store: Store, { chain, config, embeddings }: CompileJob): Promise<CompileResult> {
  const { settings } = store.environment;
  const training = await loadTrainingSet(store, chain, config);
  const { pinned } = training;
  const wanted = pinned ? usesEmbedding(pinned) : needsEmbeddings(training.cases, settings);
  const missing = embeddings !== 'off' && wanted ? await loadVectors(store, training.cases) : [];
  if (missing.length && embeddings === 'ask') return { missing };
  const lacking = new Set(missing);
  // A few cases may have come since the texts were embedded. They wait for the next compile.
  const cases = training.cases.filter(({ context }) => !lacking.has(context.message.text));
  const { program, evidence, borrowed } = compile({ ...training, cases }, settings);
  return { program: storedProgram(program, evidence.through), evidence: JSON.stringify(evidence), borrowed };
}

/** Runs jobs on this thread, which does nothing else meanwhile. This is for tests and simulations. */
export function inlineRunner(store: Store): CompileRunner {
  return { run: (job) => runJob(store, job), close: async () => {} };
}
