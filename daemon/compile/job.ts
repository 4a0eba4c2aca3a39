// The long part of a compile. It only reads the store, and takes and gives plain data, so it can run in another thread.
import type { Case } from '../../models/case.js';
import { lastTested } from '../../models/certification/evidence.js';
import type { Compiled } from '../../models/compile/compile.js';
import { compile, needsEmbeddings } from '../../models/compile/compile.js';
import { withPredictions } from '../../models/compile/evidence.js';
import { fitIsDue } from '../../models/compile/schedule.js';
import { usesEmbedding } from '../../runtime/core/chain/chain.js';
import type { Config } from '../../runtime/core/config.js';
import type { StoredProgram } from '../lifecycle/events.js';
import { loadVectors } from '../store/cases.js';
import type { Store } from '../store/store.js';
import { storedProgram } from './program.js';
import type { PlacedChain } from './training-set.js';
import { casesAfter, inForce, loadPlacedChain, loadTrainingSet, poolsOf, toBorrow } from './training-set.js';

export interface CompileJob {
  chain: string;
  config: Config;
  /** With `ask`, the job gives back the texts that lack an embedding. With `stored`, it makes do without them. */
  embeddings: 'ask' | 'stored' | 'off';
  /** The model that the daemon runs, if that is not the default one. */
  embeddingModel?: string;
}

/** There is no `program` if the one in force was only tested. */
export type CompileResult = { missing: string[] } | { program?: StoredProgram; evidence: string; borrowed: boolean };

/** Where jobs are run. */
export interface CompileRunner {
  run(job: CompileJob): Promise<CompileResult>;
  /** Ends a job that is under way, if it can. */
  close(): Promise<void>;
}

/** Ends a job that has to wait for embeddings. */
class Unembedded extends Error {
  readonly missing: string[];

  constructor(missing: string[]) {
    super('some texts have no embedding');
    this.missing = missing;
  }
}

/** Gives the cases their embeddings. Any that came since the texts were embedded wait for the next job, with all later ones. */
async function embedded(store: Store, cases: Case[], { embeddings, embeddingModel }: CompileJob): Promise<Case[]> {
  const missing = embeddings === 'off' ? [] : await loadVectors(store, cases, embeddingModel);
  if (!missing.length) return cases;
  if (embeddings === 'ask') throw new Unembedded(missing);
  const newestEmbedded = cases.findLastIndex(({ context }) => context.vector);
  return cases.slice(0, newestEmbedded + 1);
}

function needsOtherModel({ program }: Compiled, job: CompileJob): boolean {
  return job.embeddings !== 'off' && usesEmbedding(program) && program.embeddingModel !== job.embeddingModel;
}

async function tested(store: Store, placed: PlacedChain, last: Compiled, job: CompileJob): Promise<Compiled> {
  const { program, evidence } = last;
  const fresh = await casesAfter(store, placed, lastTested(evidence));
  // The next fit will want the embeddings too, if the last one did. Asking now is cheaper, since few cases are loaded.
  const wantsVectors = (usesEmbedding(program) || evidence.embedded) && !needsOtherModel(last, job);
  const cases = wantsVectors ? await embedded(store, fresh, job) : fresh;
  const poolOf = await poolsOf(store, placed, job.config);
  return { program, evidence: withPredictions(evidence, program, cases, store.environment.settings, poolOf) };
}

async function fitted(store: Store, placed: PlacedChain, last: Compiled | undefined, job: CompileJob) {
  const { settings } = store.environment;
  const training = await loadTrainingSet(store, placed, job.config);
  const all = [...(training.inherited ?? []), ...training.cases];
  const isOpenText = needsEmbeddings(all, settings) || (last !== undefined && usesEmbedding(last.program));
  const ready = new Set(isOpenText ? await embedded(store, all, job) : all);
  const cases = training.cases.filter((example) => ready.has(example));
  const { program, evidence } = compile({ ...training, cases, last }, settings);
  if (job.embeddingModel && usesEmbedding(program)) program.embeddingModel = job.embeddingModel;
  return { program, evidence: { ...evidence, embedded: isOpenText } };
}

async function work(store: Store, job: CompileJob): Promise<CompileResult> {
  const { now, settings } = store.environment;
  const placed = await loadPlacedChain(store, job.chain);
  const { chain } = placed;
  const own = inForce(placed);
  let last = chain.program ? own : await toBorrow(store, placed);

  const isPinned = chain.pinned_after !== null;
  // What a program did with another model's vectors says nothing now, so the chain is learned and tested anew.
  if (last && !isPinned && needsOtherModel(last, job)) last = undefined;
  // Cases were retired or read anew, or so many have come at once that they are better taken in stages.
  const wasRestarted = own !== undefined && chain.compiled_cases === 0;
  const isBulk = chain.cases - chain.compiled_cases > (last?.evidence.progress?.before.cases ?? 0);
  if (last && (isPinned || !(wasRestarted || isBulk))) {
    last = await tested(store, placed, last, job);
    if (isPinned || !fitIsDue(last.evidence.progress, now(), settings)) {
      const program = own ? undefined : storedProgram(last.program, 0);
      return { program, evidence: JSON.stringify(last.evidence), borrowed: !own || chain.borrowed === 1 };
    }
  }
  const { program, evidence } = await fitted(store, placed, last, job);
  return { program: storedProgram(program, evidence.through), evidence: JSON.stringify(evidence), borrowed: false };
}

export async function runJob(store: Store, job: CompileJob): Promise<CompileResult> {
  try {
    return await work(store, job);
  } catch (error) {
    if (error instanceof Unembedded) return { missing: error.missing };
    throw error;
  }
}

/** Runs jobs on this thread, which does nothing else meanwhile. This is for tests and simulations. */
export function inlineRunner(store: Store): CompileRunner {
  return { run: (job) => runJob(store, job), close: async () => {} };
}
