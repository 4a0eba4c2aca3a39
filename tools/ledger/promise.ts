// Whether the promise is holding, by the period's audits and by all the trials of the rules that are being served.

import { Applicants } from '../../daemon/certify/applicants.js';
import type { ChainSummary } from '../../daemon/store/reports/chains.js';
import type { WeighedAudits } from '../../daemon/store/reports/traffic.js';
import type { Store } from '../../daemon/store/store.js';
import type { Tally } from '../../daemon/store/tables.js';
import { total } from '../../daemon/store/tallies.js';
import { loadVersion, toolsOfVersion } from '../../daemon/store/versions.js';
import type { Estimate } from '../../models/certification/estimate.js';
import { estimatesOf } from '../../models/certification/estimate.js';
import type { Config } from '../../runtime/core/config.js';
import { groupBy, sumBy } from '../../runtime/core/group.js';
import type { Kind } from '../../runtime/core/policy.js';
import { policyFor } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import { stepsBy } from './steps-by.js';

export interface AgentEstimate extends Estimate {
  agent: string;
  /** Set if it rests on trials from before an edit of the prompt, and those since the edit do not show the budget yet. */
  fromBeforeEdit?: boolean;
}

/** How one agent's steps of one kind stand against their budget. */
export interface BudgetReport {
  agent: string;
  kind: Kind;
  budget: number;
  /**
   * It is `shown` if the bound is within the budget, and `holding` if nothing speaks against it. It is `unproven` if either
   * would rest on evidence from before an edit of the prompt.
   */
  status: 'shown' | 'holding' | 'unproven' | 'over';
  /** `mostMissed` is the chain whose audits missed most often. */
  audits: { compared: number; missed: number; mostMissed: string | null };
  /** Of the pool that stands worst. Null if none of these rules is being served now. */
  evidence: Omit<Estimate, 'kind' | 'budget'> | null;
}

/** `chains` are those of the versions in use. */
export async function readEstimates(store: Store, chains: ChainSummary[], config: Config): Promise<AgentEstimate[]> {
  const applicants = new Applicants();
  const estimates: AgentEstimate[] = [];
  const serving = chains.filter(({ state, served }) => state === 'promoted' && served);
  for (const id of new Set(serving.map(({ version }) => version))) {
    const version = await loadVersion(store, id);
    if (!version) continue;
    const policy = policyFor(config, version.agent, await toolsOfVersion(store, version.id));
    const { candidates } = await applicants.of(store, version, policy);
    const { settings } = store.environment;
    const withoutPast = candidates.map((candidate) => ({ ...candidate, beforeEdit: undefined }));
    const sinceEdit = estimatesOf(withoutPast, policy, settings);
    for (const estimate of estimatesOf(candidates, policy, settings)) {
      const own = sinceEdit.find(({ kind, budget }) => kind === estimate.kind && budget === estimate.budget);
      const standsAlone = own && (own.trials >= estimate.trials || own.wrongAtMost <= own.budget);
      estimates.push({ ...estimate, agent: version.agent, fromBeforeEdit: !standsAlone });
    }
  }
  return estimates;
}

function auditsOf(tallies: Tally[]): BudgetReport['audits'] {
  const misses = tallies.filter(({ agreed }) => !agreed);
  const [mostMissed] = Object.keys(stepsBy(misses, ({ chain }) => chain ?? ''));
  return { compared: total(tallies).steps, missed: total(misses).steps, mostMissed: mostMissed || null };
}

/** The pool with the highest best guess stands for all, and none is shown to be within the budget unless each is. */
function worstOf(estimates: Estimate[]): BudgetReport['evidence'] {
  const [worst] = estimates.toSorted((a, b) => b.bestGuess - a.bestGuess);
  if (!worst) return null;
  const { trials, bestGuess, confidence } = worst;
  return { trials, bestGuess, confidence, wrongAtMost: Math.max(...estimates.map(({ wrongAtMost }) => wrongAtMost)) };
}

/** Doubtful steps are audited more, so the plain share of misses overstates how often served steps are wrong. */
function overWhenWeighed(audits: WeighedAudits[], budget: number): boolean {
  const stoodFor = (some: WeighedAudits[]): number => sumBy(some, (audit) => audit.stoodFor);
  return !audits.length || stoodFor(audits.filter(({ agreed }) => !agreed)) > budget * stoodFor(audits);
}

/** `audited` are the tallies of the period's audits, and `weighed` those of them that are still stored. */
export function budgetReports(
  estimates: AgentEstimate[],
  audited: Tally[],
  settings: Settings,
  weighed: WeighedAudits[] = [],
): BudgetReport[] {
  const keyOf = ({ agent, kind, budget }: Tally | AgentEstimate | WeighedAudits): string =>
    `${agent ?? ''} ${kind} ${budget}`;
  const compared = audited.filter(({ kind, budget, agreed }) => kind && budget && agreed !== null);
  const auditsByKey = groupBy(compared, keyOf);
  const weighedByKey = groupBy(weighed, keyOf);
  const estimatesByKey = groupBy(estimates, keyOf);

  return [...new Set([...estimatesByKey.keys(), ...auditsByKey.keys()])].sort().flatMap((key) => {
    const pools = estimatesByKey.get(key) ?? [];
    const tallies = auditsByKey.get(key) ?? [];
    const { agent, kind, budget } = pools[0] ?? (tallies[0] as Tally);
    if (!kind || !budget) return [];
    const audits = auditsOf(tallies);
    const evidence = worstOf(pools);
    // One miss in a few audits may be chance, as it may for a certificate.
    const auditsAreOver =
      audits.missed >= settings.certification.missesToWithdraw &&
      audits.missed > budget * audits.compared &&
      overWhenWeighed(weighedByKey.get(key) ?? [], budget);
    let status: BudgetReport['status'] = 'holding';
    if (auditsAreOver || (evidence && evidence.bestGuess > budget)) status = 'over';
    else if (pools.some(({ fromBeforeEdit }) => fromBeforeEdit)) status = 'unproven';
    else if (evidence && evidence.wrongAtMost <= budget) status = 'shown';
    return { agent: agent ?? '', kind, budget, status, audits, evidence };
  });
}
