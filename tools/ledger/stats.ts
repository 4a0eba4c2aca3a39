// The figures of a period, from the tallies alone.

import { type ChainSummary, listChains } from '../../daemon/store/reports/chains.js';
import { type WeighedAudits, weighAudits } from '../../daemon/store/reports/traffic.js';
import { offeredTools } from '../../daemon/store/reports/versions.js';
import type { Store } from '../../daemon/store/store.js';
import type { Tally } from '../../daemon/store/tables.js';
import { readTallies, type Selection, total } from '../../daemon/store/tallies.js';
import type { Config } from '../../runtime/core/config.js';
import { groupBy } from '../../runtime/core/group.js';
import type { Outcome } from '../../runtime/core/guard/guarded-step.js';
import type { Tool } from '../../runtime/core/messages/request.js';
import type { Kind } from '../../runtime/core/policy.js';
import { mayServe, policyFor } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import { type Bill, billOf } from './bill.js';
import { upperBound } from './bound.js';
import { type CurrentVersion, NO_VERSIONS, ofCurrent, readVersions, type Versions } from './current.js';
import { type BudgetReport, budgetReports, type Estimate, readEstimates } from './promise.js';
import { type Savings, savingsOf } from './savings.js';
import { stepsBy } from './steps-by.js';

type Counts = Record<'steps' | Outcome, number> & { saved: Savings; bill: Bill };

/** Of the steps that the model answered in full, how many it answered as the chain would have. */
interface Compared {
  compared: number;
  agreed: number;
}

export interface Agreement extends Compared {
  kind: Kind;
  budget: number;
  /** At this `confidence`, by the audits alone. */
  wrongAtMost: number;
  confidence: number;
}

export interface Figures extends Counts {
  audits: Compared;
  agreement: Agreement[];
  promise: BudgetReport[];
  /** Steps that would have been served, but for the mode `shadow`. */
  dryRun: Compared & { steps: number };
  deopts: Record<string, number>;
  /** Why the live steps that are no deopts went to the model. */
  otherLive: Record<string, number>;
  agents: (Counts & { agent: string | null })[];
  /** The versions in use. Advice and the promise are about these alone. */
  versions: (CurrentVersion & { steps: number; served: number })[];
  chains: ChainSummary[];
  /** Steps that went live only because their tool may not be served, for tools that still may not. */
  notAllowed: { tool: string; steps: number; agreed: number }[];
  /** What the declined requests asked for, and what to change. */
  declined: Record<string, number>;
}

export interface Counted {
  tallies: Tally[];
  life: Tally[];
  chains: ChainSummary[];
  versions: Versions;
  estimates: Estimate[];
  weighed: WeighedAudits[];
  /** By agent. */
  offered: Map<string, Tool[]>;
}

export const NOTHING_COUNTED: Counted = {
  tallies: [],
  life: [],
  chains: [],
  versions: NO_VERSIONS,
  estimates: [],
  weighed: [],
  offered: new Map(),
};

export async function readCounted(store: Store, selection: Selection): Promise<Counted> {
  const { from, to, agent, scope } = selection;
  const life = await readTallies(store, { agent, scope });
  const tallies = from === undefined && to === undefined ? life : await readTallies(store, selection);
  const chains = (await listChains(store, tallies)).filter(
    (chain) => (agent ?? chain.agent) === chain.agent && (scope ?? chain.scope) === chain.scope,
  );
  const versions = await readVersions(store, selection);
  const estimates = await readEstimates(store, ofCurrent(chains, versions));
  // Weighing reads the steps themselves, so it is done only where the plain count would raise an alarm.
  const audited = ofCurrent(tallies, versions).filter(({ outcome }) => outcome === 'audited');
  const isAlarming = budgetReports([], audited).some(({ status }) => status === 'over');
  const weighed = isAlarming ? ofCurrent(await weighAudits(store, selection), versions) : [];
  return { tallies, life, chains, versions, estimates, weighed, offered: await offeredTools(store) };
}

/** Leaves out all that is of replaced versions. */
export function currentOnly(counted: Counted): Counted {
  const { tallies, life, chains, versions } = counted;
  return {
    ...counted,
    tallies: ofCurrent(tallies, versions),
    life: ofCurrent(life, versions),
    chains: ofCurrent(chains, versions),
  };
}

const steps = (tallies: Tally[], wanted: (tally: Tally) => unknown = () => true): number =>
  total(tallies.filter(wanted)).steps;

function compare(tallies: Tally[]): Compared {
  return { compared: steps(tallies, ({ agreed }) => agreed !== null), agreed: steps(tallies, ({ agreed }) => agreed) };
}

function agreementOf(audits: Tally[], settings: Settings): Agreement[] {
  const pools = groupBy(audits, ({ kind, budget }) => `${kind} ${budget}`);
  return [...pools.keys()].sort().flatMap((name) => {
    const pool = pools.get(name) as Tally[];
    const { kind, budget } = pool[0] as Tally;
    const { compared, agreed } = compare(pool);
    if (!kind || !budget || !compared) return [];
    const alpha = settings.alpha[kind];
    return {
      kind,
      budget,
      compared,
      agreed,
      wrongAtMost: upperBound(compared, compared - agreed, alpha),
      confidence: 1 - alpha,
    };
  });
}

export function figuresOf(counted: Counted, config: Config, settings: Settings): Figures {
  const { tallies, life, chains, versions, estimates, weighed, offered } = counted;
  const current = ofCurrent(tallies, versions);
  const byVersion = groupBy(current, ({ version }) => version ?? '');
  const having = (wanted: Outcome, chosen = tallies): Tally[] => chosen.filter(({ outcome }) => outcome === wanted);
  const because = (wanted: string, chosen = tallies): Tally[] => chosen.filter(({ reason }) => reason === wanted);
  const lives = groupBy(life, ({ agent }) => agent ?? '');
  const counts = (chosen: Tally[], peers: Tally[]): Counts => {
    const saved = savingsOf(chosen, peers, config);
    return {
      steps: steps(chosen),
      served: steps(having('served', chosen)),
      audited: steps(having('audited', chosen)),
      live: steps(having('live', chosen)),
      saved,
      bill: billOf(chosen, saved, config),
    };
  };
  const reasons = (wanted: number) =>
    stepsBy(
      having('live').filter(({ deopt }) => deopt === wanted),
      ({ reason }) => reason,
    );
  const waiting = because('not-allowed', current).filter(
    ({ agent, detail }) => !mayServe(policyFor(config, agent ?? '', offered.get(agent ?? '')), detail ?? ''),
  );
  return {
    ...counts(tallies, life),
    audits: compare(having('audited')),
    agreement: agreementOf(having('audited'), settings),
    promise: budgetReports(estimates, having('audited', current), weighed),
    dryRun: { steps: steps(because('shadow-mode')), ...compare(because('shadow-mode')) },
    deopts: reasons(1),
    otherLive: reasons(0),
    agents: [...groupBy(tallies, ({ agent }) => agent ?? '')]
      .map(([agent, group]) => ({ agent: agent || null, ...counts(group, lives.get(agent) ?? []) }))
      .sort((a, b) => b.steps - a.steps),
    versions: versions.current.map((version) => {
      const own = byVersion.get(version.id) ?? [];
      return { ...version, steps: steps(own), served: steps(having('served', own)) };
    }),
    chains,
    notAllowed: Object.entries(stepsBy(waiting, ({ detail }) => detail)).map(([tool, held]) => ({
      tool,
      steps: held,
      agreed: steps(waiting, ({ detail, agreed }) => detail === tool && agreed),
    })),
    declined: stepsBy(because('declined', current), ({ detail }) => detail),
  };
}
