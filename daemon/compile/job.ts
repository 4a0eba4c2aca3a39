// The long part of a compile, for one version of an agent. It only reads the store, and takes and gives plain data, so it
// can run in another thread.
import type { Case } from '../../models/case.js';
import { needsEmbeddings } from '../../models/learn/embeddings.js';
import { NO_EVIDENCE } from '../../models/learn/evidence.js';
import type { Agent } from '../../models/learn/learn.js';
import { fitIsDue, learn, tested } from '../../models/learn/learn.js';
import { clausesToEmbed } from '../../models/learn/rules.js';
import { withLaterTurns, withRoom } from '../../models/learn/trials.js';
import { embedsClauses, type Program, usesEmbedding } from '../../runtime/core/chain/chain.js';
import type { Config } from '../../runtime/core/config.js';
import { sumBy } from '../../runtime/core/group.js';
import type { StoredProgram } from '../lifecycle/events.js';
import { loadEmbeddings } from '../store/content.js';
import { loadTaken } from '../store/sequels.js';
import type { Store } from '../store/store.js';
import type { StoredChain, StoredVersion } from './agent.js';
import { agentOf, loadStoredVersion, withAllCases, withNewCases } from './agent.js';
import { withUnlearnedMisses } from './misses.js';
import { storedProgram } from './program.js';

export interface CompileJob {
  version: string;
  config: Config;
  embeddings: boolean;
  /** The model that the daemon runs, if that is not the default one. */
  embeddingModel?: string;
}

/** Puts the embeddings of these texts into the store, as far as they can be had. */
export type EmbedAll = (texts: string[]) => Promise<void>;

/** For each chain that has a program. There is no `program` if the one in force was only tested. */
export type CompileResult = { chain: string; program?: StoredProgram; evidence: string; borrowed: boolean }[];

/** Where jobs are run. */
export interface CompileRunner {
  run(job: CompileJob, embedAll: EmbedAll): Promise<CompileResult>;
  /** Ends a job that is under way, if it can. */
  close(): Promise<void>;
}

/** The embeddings of one job. */
class Vectors {
  readonly #known = new Map<string, Float32Array>();
  readonly #load: (texts: string[]) => Promise<Map<string, Float32Array>>;
  readonly #embedAll: EmbedAll;

  constructor(store: Store, job: CompileJob, embedAll: EmbedAll) {
    this.#load = async (texts) => (job.embeddings ? loadEmbeddings(store, texts, job.embeddingModel) : new Map());
    this.#embedAll = embedAll;
  }

  readonly of = (text: string): Float32Array | undefined => this.#known.get(text);

  async obtain(texts: string[]): Promise<void> {
    const missing = (): string[] => [...new Set(texts)].filter((text) => !this.#known.has(text));
    for (const [text, vector] of await this.#load(missing())) this.#known.set(text, vector);
    if (!missing().length) return;
    await this.#embedAll(missing());
    for (const [text, vector] of await this.#load(missing())) this.#known.set(text, vector);
  }

  async giveTo(cases: Case[]): Promise<void> {
    await this.obtain(cases.map(({ context }) => context.message.text));
    for (const { context } of cases) context.vector = this.of(context.message.text);
  }
}

const holdsVectors = (program: Program): boolean => usesEmbedding(program) || embedsClauses(program);

function needsOtherModel({ program }: StoredChain, job: CompileJob): boolean {
  return (
    job.embeddings && program !== undefined && holdsVectors(program) && program.embeddingModel !== job.embeddingModel
  );
}

/** Predicts the new cases of each chain that has a program. */
async function testedAll(
  chains: StoredChain[],
  agent: Agent,
  vectors: Vectors,
  job: CompileJob,
): Promise<StoredChain[]> {
  const all: StoredChain[] = [];
  for (const chain of chains) {
    // A pinned program may hold another model's vectors. Its clauses then match only word for word.
    const canEmbed = !needsOtherModel(chain, job);
    if (canEmbed && chain.program && usesEmbedding(chain.program)) await vectors.giveTo(chain.cases);
    // Only a clause that the program has not seen needs an embedding, and judging once shows which those are.
    const unseen: string[] = [];
    const byWords = tested(chain, { ...agent, vectorOf: (text) => void unseen.push(text) });
    if (canEmbed) await vectors.obtain(unseen);
    all.push(canEmbed && unseen.length ? tested(chain, agent) : byWords);
  }
  return all;
}

async function fittedAll(
  chains: StoredChain[],
  agent: Agent,
  vectors: Vectors,
  job: CompileJob,
): Promise<StoredChain[]> {
  const { settings } = agent;
  const casesIn = ({ cases, inherited }: StoredChain): Case[] => [...(inherited?.cases ?? []), ...cases];
  const isOpenText = (chain: StoredChain): boolean =>
    needsEmbeddings(casesIn(chain), settings) || (chain.program !== undefined && usesEmbedding(chain.program));
  const all = chains.flatMap(casesIn);
  if (chains.some(isOpenText)) await vectors.giveTo(all);
  if (agent.terms.match.replies === 'meaning') await vectors.obtain(clausesToEmbed(all, agent, settings));
  const fitted = learn(chains, agent);
  for (const { program, pinned } of fitted) {
    if (program && !pinned && job.embeddingModel && holdsVectors(program)) program.embeddingModel = job.embeddingModel;
  }
  return fitted.map((chain) => ({ ...chain, borrowed: chain.borrowed && chain.pinned === true }));
}

async function withRunsGoneOn(store: Store, chains: StoredChain[], agent: Agent): Promise<StoredChain[]> {
  const seqs = chains.flatMap(({ evidence }) => evidence.undecided.map(({ trial }) => trial.seq));
  const taken = seqs.length ? await loadTaken(store, seqs, agent.terms) : new Map();
  return chains.map((chain) => ({ ...chain, evidence: withLaterTurns(chain.evidence, taken, agent) }));
}

/** A chain whose cases were retired or read anew wants a fit at once, and so does one that has enough for its first. */
function wantsFit({ chains }: StoredVersion, { now, settings }: Agent): boolean {
  const learners = chains.filter(({ pinned }) => !pinned);
  const isRestarted = ({ row, known }: StoredChain): boolean =>
    known !== undefined || (row.program !== null && !row.compiled_cases);
  const waiting = sumBy(learners, ({ row, program }) =>
    program || row.cases < settings.fits.leastCases ? 0 : row.cases,
  );
  const evidence = learners.map((chain) => chain.evidence);
  return learners.some(isRestarted) || (learners.length > 0 && fitIsDue(evidence, waiting, now, settings));
}

export async function runJob(store: Store, job: CompileJob, embedAll: EmbedAll): Promise<CompileResult> {
  const stored = await loadStoredVersion(store, job.version, job.config);
  const vectors = new Vectors(store, job, embedAll);
  const agent = { ...(await agentOf(store, stored)), vectorOf: vectors.of };
  // What a program did with another model's vectors says nothing now, so the chain is learned and tested anew.
  const usable = stored.chains.map((chain) =>
    needsOtherModel(chain, job) && !chain.pinned
      ? { ...chain, program: undefined, known: chain.program, evidence: NO_EVIDENCE }
      : chain,
  );
  const before = await withRunsGoneOn(store, usable, agent);
  let chains = before;

  // So many cases may have come at once that they are better taken in stages.
  const arrived = sumBy(chains, ({ row }) => row.cases - row.compiled_cases);
  const isBulk = arrived > sumBy(chains, ({ evidence }) => evidence.fit?.cases ?? 0);
  const mayStage = isBulk && chains.every(({ pinned }) => !pinned);
  if (!mayStage) chains = await testedAll(await withNewCases(store, { ...stored, chains }), agent, vectors, job);
  if (mayStage || wantsFit({ ...stored, chains }, agent)) {
    const withoutCases = chains.map((chain) => ({ ...chain, cases: [] }));
    chains = await fittedAll(await withAllCases(store, { ...stored, chains: withoutCases }), agent, vectors, job);
  }

  const result: CompileResult = [];
  for (const [index, chain] of withRoom(chains, agent).entries()) {
    const { row, program, borrowed } = chain;
    if (!program) continue;
    const evidence = await withUnlearnedMisses(store, chain, stored.policy);
    const isNew = !row.program || program !== before[index]?.program;
    result.push({
      chain: row.id,
      program: isNew ? storedProgram(program, evidence.through) : undefined,
      evidence: JSON.stringify(evidence),
      borrowed,
    });
  }
  return result;
}

/** Runs jobs on this thread, which does nothing else meanwhile. This is for tests and simulations. */
export function inlineRunner(store: Store): CompileRunner {
  return { run: (job, embedAll) => runJob(store, job, embedAll), close: async () => {} };
}
