// Makes a version's chains do without embeddings, and measures what that costs. The store is only read.
//
// A guard cannot just be dropped from a rule, since the rule was certified with it. So each chain that uses embeddings is
// learned again from its cases by words alone, tested on them in stages, and certified together with the other chains.

import { Applicants, type Candidate } from '../../daemon/certify/applicants.js';
import { withUnlearnedMisses } from '../../daemon/compile/misses.js';
import { loadPlacedChain, loadTrainingSet } from '../../daemon/compile/training-set.js';
import { loadServed } from '../../daemon/store/cases.js';
import { evidenceOfVersion } from '../../daemon/store/chains.js';
import { loadEmbeddings } from '../../daemon/store/content.js';
import type { RuleReport } from '../../daemon/store/reports/chains.js';
import type { Store } from '../../daemon/store/store.js';
import { loadVersion } from '../../daemon/store/versions.js';
import type { Verdict } from '../../models/certification/applicant.js';
import type { Evidence } from '../../models/certification/evidence.js';
import { forestalledAmong } from '../../models/certification/forestalled.js';
import { judge } from '../../models/certification/judge.js';
import { trialsOf } from '../../models/certification/trials.js';
import { type Compiled, clausesToEmbed, compile } from '../../models/compile/compile.js';
import { actionSchema, toolsIn } from '../../runtime/core/chain/action.js';
import type { ChainEntry, Standing } from '../../runtime/core/chain/catalog.js';
import { type Program, usesEmbedding } from '../../runtime/core/chain/chain.js';
import { programDigest } from '../../runtime/core/chain/chain-file.js';
import type { Config } from '../../runtime/core/config.js';
import { isExit } from '../../runtime/core/guard/check.js';
import { predict } from '../../runtime/core/guard/table.js';
import { own } from '../../runtime/core/json.js';
import { type Policy, policyFor } from '../../runtime/core/policy.js';
import type { Bundle } from './bundle.js';
import { leftToFallback } from './left.js';

export interface EmbeddingCost {
  /** How many chains were learned again. */
  relearned: number;
  /** The newest served steps that were tried, and how many of them the chains still serve. No chain has learned from them. */
  served: number;
  stillServed: number;
}

type BundledChain = Bundle['chains'][number];

const STEPS_TRIED = 2000;
const NO_RULES: Program = { root: { kind: 'live' }, rules: {}, models: { classifiers: {}, taggers: {} } };

/** An operator's program is not replaced by another. It is left out. */
async function byWords(store: Store, { id, program }: BundledChain, config: Config): Promise<Compiled | undefined> {
  const { settings } = store.environment;
  const placed = await loadPlacedChain(store, { chain: id, config, upTo: Infinity });
  if (placed.chain.pinned_after !== null) return undefined;
  const training = await loadTrainingSet(store, placed);
  // The embeddings of replies only judge whether a rule was right. Serving does not need them.
  const { listed, isProse = () => false, inherited = [], cases } = training;
  const clauses = clausesToEmbed([...inherited, ...cases], settings, { listed, isProse });
  const vectors = await loadEmbeddings(store, clauses, program.embeddingModel);
  return withUnlearnedMisses(store, placed, compile({ ...training, vectorOf: (text) => vectors.get(text) }, settings));
}

/** A rule that is learned again keeps its demotions, and nothing of its certificate. */
function candidatesOf(
  chain: string,
  { program, evidence }: Compiled,
  stored: Candidate[],
  policy: Policy,
): Candidate[] {
  return Object.entries(program.rules).map(([rule, { action, safetyCheck }]) => {
    const { before } = stored.find((candidate) => candidate.chain === chain && candidate.rule === rule) ?? {};
    return {
      chain,
      rule,
      tools: toolsIn(action),
      action: JSON.stringify(actionSchema.encode(action)),
      trials: trialsOf(evidence.points.filter(({ step }) => step === rule)),
      before: before?.demotions ? { ...before, state: 'demoted', threshold: 1 } : undefined,
      barred: safetyCheck && !policy.serveSafetyChecks ? 'safety check' : undefined,
    };
  });
}

function withVerdicts(chain: BundledChain, entry: ChainEntry, verdicts: Map<string, Verdict>, policy: Policy) {
  const steps: Record<string, Standing> = {};
  const rules: RuleReport[] = [];
  for (const [id, { action }] of Object.entries(chain.program.rules)) {
    const verdict = verdicts.get(`${chain.id} ${id}`);
    if (!verdict) continue;
    const { kind, budget, threshold } = verdict;
    const before = own(entry.steps, id);
    // The store has the rule as promoted and the export does not, if it is suspected of drift.
    const isDoubtful =
      before?.state !== 'promoted' && chain.rules.some((rule) => rule.id === id && rule.state === 'promoted');
    const state = isDoubtful ? 'shadow' : verdict.state;
    steps[id] = {
      state,
      kind,
      budget,
      threshold,
      missRate: 0,
      young: false,
      drift: 0,
      demotions: before?.demotions ?? 0,
    };
    const next = chain.rules.find((rule) => rule.id === id)?.next ?? null;
    rules.push({ ...verdict, id, state, tools: toolsIn(action), next, wording: policy.wording(id) });
  }
  const state = rules.some((rule) => rule.state === 'promoted') ? 'promoted' : 'shadow';
  const digest = programDigest(chain.program);
  return { chain: { ...chain, rules }, entry: { ...entry, state, steps, digest } satisfies ChainEntry };
}

async function costOf(store: Store, bundle: Bundle, config: Config): Promise<Omit<EmbeddingCost, 'relearned'>> {
  const { version, chains } = bundle;
  const left = new Set(leftToFallback(bundle, config).map(({ chain, step }) => `${chain} ${step}`));
  const served = await loadServed(store, version.id, version.template, STEPS_TRIED);
  const kept = served.filter(({ chain: id, context }) => {
    const chain = chains.find((candidate) => candidate.id === id);
    const predicted = chain && predict(chain.program, context, store.environment.settings);
    if (!chain || !predicted || isExit(predicted) || left.has(`${id} ${predicted.rule}`)) return false;
    return predicted.confidence >= (version.chains[chain.anchor]?.steps[predicted.rule]?.threshold ?? 1);
  });
  return { served: served.length, stillServed: kept.length };
}

async function relearned(store: Store, bundle: Bundle, wanting: BundledChain[], config: Config): Promise<Bundle> {
  const { version } = bundle;
  const policy = policyFor(config, version.agent, version.tools);
  const row = await loadVersion(store, version.id);
  const stored = row ? (await new Applicants().of(store, row, policy)).candidates : [];
  const candidates = stored.filter(({ chain }) => !wanting.some(({ id }) => id === chain));
  const programs = new Map<string, Program>();
  const earlier = (await evidenceOfVersion(store, version.id)).map(({ evidence }): Evidence => JSON.parse(evidence));
  const { sureEnough } = store.environment.settings.fits;
  for (const chain of wanting) {
    const compiled = version.chains[chain.anchor]?.disabled ? undefined : await byWords(store, chain, config);
    programs.set(chain.id, compiled?.program ?? NO_RULES);
    if (!compiled) continue;
    const forestalled = forestalledAmong([...earlier, compiled.evidence], sureEnough);
    const evidence = { ...compiled.evidence, points: compiled.evidence.points.filter((one) => !forestalled.has(one)) };
    candidates.push(...candidatesOf(chain.id, { ...compiled, evidence }, stored, policy));
  }
  const judged = judge(candidates, policy, store.environment.settings);
  const verdicts = new Map(candidates.map(({ chain, rule }, index) => [`${chain} ${rule}`, judged[index] as Verdict]));
  const certified = bundle.chains.map((chain) => {
    const program = programs.get(chain.id) ?? chain.program;
    return withVerdicts({ ...chain, program }, version.chains[chain.anchor] as ChainEntry, verdicts, policy);
  });
  const entries = Object.fromEntries(certified.map(({ chain, entry }) => [chain.anchor, entry]));
  return { ...bundle, version: { ...version, chains: entries }, chains: certified.map(({ chain }) => chain) };
}

export async function withoutEmbeddings(
  store: Store,
  bundles: Bundle[],
  config: Config,
): Promise<{ bundles: Bundle[]; cost: EmbeddingCost }> {
  const cost: EmbeddingCost = { relearned: 0, served: 0, stillServed: 0 };
  const changed: Bundle[] = [];
  for (const bundle of bundles) {
    const wanting = bundle.chains.filter(({ program }) => usesEmbedding(program));
    const made = wanting.length ? await relearned(store, bundle, wanting, config) : bundle;
    const { served, stillServed } = await costOf(store, made, config);
    changed.push(made);
    cost.relearned += wanting.length;
    cost.served += served;
    cost.stillServed += stillServed;
  }
  return { bundles: changed, cost };
}
