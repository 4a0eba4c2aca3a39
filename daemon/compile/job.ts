// The long part of a compile. It only reads the store, and takes and gives plain data, so it can run in another thread.
import type { Case } from '../../models/case.js';
import type { Evidence } from '../../models/certification/evidence.js';
import { lastTested } from '../../models/certification/evidence.js';
import type { Compiled } from '../../models/compile/compile.js';
import { clausesToEmbed, compile, needsEmbeddings } from '../../models/compile/compile.js';
import { withLaterTurns, withPredictions } from '../../models/compile/evidence.js';
import { fitIsDue, progressAtRestart } from '../../models/compile/schedule.js';
import { embedsClauses, usesEmbedding } from '../../runtime/core/chain/chain.js';
import type { Config } from '../../runtime/core/config.js';
import type { VectorOf } from '../../runtime/core/meaning/meaning.js';
import { termsOf } from '../../runtime/core/policy.js';
import type { StoredProgram } from '../lifecycle/events.js';
import { loadVectors } from '../store/cases.js';
import { loadEmbeddings } from '../store/content.js';
import { loadTaken } from '../store/sequels.js';
import type { Store } from '../store/store.js';
import { withUnlearnedMisses } from './misses.js';
import { storedProgram } from './program.js';
import type { PlacedChain } from './training-set.js';
import { casesAfter, inForce, loadPlacedChain, loadTrainingSet, toBorrow } from './training-set.js';

export interface CompileJob {
  chain: string;
  config: Config;
  /** With `ask`, the job gives back the texts that lack an embedding. With `stored`, it makes do without them. */
  embeddings: 'ask' | 'stored' | 'off';
  /** The model that the daemon runs, if that is not the default one. */
  embeddingModel?: string;
  /** The newest step that it looks at, so that traffic brings no new texts while the missing ones are embedded. */
  upTo: number;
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

async function embed(store: Store, cases: Case[], { embeddings, embeddingModel }: CompileJob): Promise<void> {
  const missing = embeddings === 'off' ? [] : await loadVectors(store, cases, embeddingModel);
  if (missing.length && embeddings === 'ask') throw new Unembedded(missing);
}

function needsOtherModel({ program }: Compiled, job: CompileJob): boolean {
  const hasVectors = usesEmbedding(program) || embedsClauses(program);
  return job.embeddings !== 'off' && hasVectors && program.embeddingModel !== job.embeddingModel;
}

/** Gives the embeddings of the clauses of some replies. */
async function clauseVectors(store: Store, texts: string[], job: CompileJob): Promise<VectorOf> {
  const wanted = job.embeddings === 'off' ? [] : [...new Set(texts)];
  const vectors = await loadEmbeddings(store, wanted, job.embeddingModel);
  const missing = wanted.filter((text) => !vectors.has(text));
  if (missing.length && job.embeddings === 'ask') throw new Unembedded(missing);
  return (text) => vectors.get(text);
}

async function withRunsGoneOn(store: Store, { policy }: PlacedChain, last: Compiled): Promise<Compiled> {
  const terms = termsOf(policy);
  const seqs = (last.evidence.undecided ?? []).map(({ point }) => point.seq);
  return seqs.length
    ? { ...last, evidence: withLaterTurns(last.evidence, await loadTaken(store, seqs, terms), terms) }
    : last;
}

async function tested(store: Store, placed: PlacedChain, last: Compiled, job: CompileJob): Promise<Compiled> {
  const { settings } = store.environment;
  const { program, evidence } = last;
  const cases = await casesAfter(store, placed, lastTested(evidence));
  // The next fit will want the embeddings too, if the last one did. Asking now is cheaper, since few cases are loaded.
  const wantsVectors = (usesEmbedding(program) || evidence.embedded) && !needsOtherModel(last, job);
  if (wantsVectors) await embed(store, cases, job);
  const judged = (vectorOf: VectorOf): Evidence =>
    withPredictions(evidence, program, cases, { terms: termsOf(placed.policy), vectorOf, settings });
  // Only a clause that the program has not seen needs an embedding, and judging once shows which those are.
  const unseen: string[] = [];
  const byWords = judged((text) => void unseen.push(text));
  // A pinned program may hold another model's vectors. Its clauses then match only word for word.
  const canEmbed = unseen.length > 0 && !needsOtherModel(last, job);
  const predicted = canEmbed ? judged(await clauseVectors(store, unseen, job)) : byWords;
  return withUnlearnedMisses(store, placed, { program, evidence: predicted }, lastTested(evidence));
}

async function fitted(store: Store, placed: PlacedChain, last: Compiled | undefined, job: CompileJob) {
  const { settings } = store.environment;
  const training = await loadTrainingSet(store, placed);
  const all = [...(training.inherited ?? []), ...training.cases];
  const isOpenText = needsEmbeddings(all, settings) || (last !== undefined && usesEmbedding(last.program));
  if (isOpenText) await embed(store, all, job);
  const { listed, isProse = () => false } = training;
  const clauses = placed.policy.match.replies === 'meaning' ? clausesToEmbed(all, settings, { listed, isProse }) : [];
  const vectorOf = await clauseVectors(store, clauses, job);
  const { program, evidence } = compile({ ...training, last, vectorOf }, settings);
  if (job.embeddingModel && (usesEmbedding(program) || clauses.length)) program.embeddingModel = job.embeddingModel;
  // A fit keeps only the points of cases, so the other misses are added again.
  return withUnlearnedMisses(store, placed, { program, evidence: { ...evidence, embedded: isOpenText } });
}

async function work(store: Store, job: CompileJob): Promise<CompileResult> {
  const { now, settings } = store.environment;
  const placed = await loadPlacedChain(store, job);
  const { chain } = placed;
  const own = inForce(placed);
  let last = chain.program ? own : await toBorrow(store, placed);

  const isPinned = chain.pinned_after !== null;
  // What a program did with another model's vectors says nothing now, so the chain is learned and tested anew.
  if (last && !isPinned && needsOtherModel(last, job)) last = undefined;
  last &&= await withRunsGoneOn(store, placed, last);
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
  if (last && wasRestarted)
    last = { ...last, evidence: { ...last.evidence, progress: progressAtRestart(last.evidence.progress) } };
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
