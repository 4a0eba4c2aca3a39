// The chains that have a program, and all that the store knows of one.

import { toolsIn } from '../../../runtime/core/chain/action.js';
import type { Program } from '../../../runtime/core/chain/chain.js';
import { groupBy } from '../../../runtime/core/group.js';
import type { Kind } from '../../../runtime/core/policy.js';
import type { State } from '../../lifecycle/state.js';
import { db } from '../builder.js';
import { revisionsOf } from '../revisions.js';
import type { Store } from '../store.js';
import type { RevisionRow, Tally } from '../tables.js';
import { readTallies, total } from '../tallies.js';

export interface ChainSummary {
  id: string;
  state: State;
  disabled: boolean;
  pinned: boolean;
  scope: string;
  agent: string;
  version: string;
  anchor: string;
  revision: number;
  /** The model's answers that it can learn from. */
  cases: number;
  /** The model calls that came to it, and how many of them it served. */
  steps: number;
  served: number;
}

export interface StepReport {
  id: string;
  state: State;
  /** Null, like `budget`, until the step has been through certification. */
  kind: Kind | null;
  tools: string[];
  budget: number | null;
  threshold: number;
  cases: number;
  tasks: number;
  misses: number;
  lacks: string | null;
  /** The chain that a run comes to after this step's calls. */
  next: string | null;
}

export interface ChainDetails {
  program: Program;
  steps: StepReport[];
  /** Counts the steps that have since left the program too. */
  demotions: number;
  revisions: (Pick<RevisionRow, 'revision' | 'at' | 'origin'> & { steps: string[]; promoted: string[] })[];
}

/** By agent, then the newest version first, then in the order in which runs first came to them. */
export async function listChains(store: Store, tallies?: Tally[]): Promise<ChainSummary[]> {
  const counted = groupBy(tallies ?? (await readTallies(store)), ({ chain }) => chain ?? '');
  const rows = await db(store)
    .selectFrom('chains')
    .innerJoin('versions', 'versions.id', 'chains.version')
    .where('program', 'is not', null)
    .select(['chains.id', 'state', 'disabled', 'scope', 'agent', 'version', 'anchor', 'revision', 'cases'])
    .select(['pinned_after', 'imported'])
    .orderBy('agent')
    .orderBy('created_at', 'desc')
    .orderBy('first_seq')
    .execute();
  return rows.map(({ imported, pinned_after, ...row }) => {
    const chainTallies = counted.get(row.id) ?? [];
    return {
      ...row,
      // An imported chain is only ever borrowed.
      state: imported ? 'shadow' : row.state,
      disabled: row.disabled === 1,
      pinned: pinned_after !== null,
      steps: total(chainTallies).steps,
      served: total(chainTallies.filter(({ outcome }) => outcome === 'served')).steps,
    };
  });
}

/** `list` holds the chains that this one may lead on to. */
export async function readChain(store: Store, chain: ChainSummary, list: ChainSummary[]): Promise<ChainDetails> {
  const row = await db(store)
    .selectFrom('chains')
    .where('id', '=', chain.id)
    .select('program')
    .executeTakeFirstOrThrow();
  const standings = await db(store).selectFrom('standings').where('chain', '=', chain.id).selectAll().execute();
  const program: Program = JSON.parse(row.program ?? '');
  const steps = Object.entries(program.steps).map(([id, { action }]): StepReport => {
    const standing = standings.find(({ step }) => step === id);
    const { state = 'shadow', kind = null, budget = null, threshold = 1, lacks = null } = standing ?? {};
    const { cases = 0, tasks = 0, misses = 0 } = standing ?? {};
    const tools = toolsIn(action);
    const next = list.find(({ version, anchor }) => version === chain.version && anchor === `after ${tools.join('+')}`);
    return { id, state, kind, tools, budget, threshold, cases, tasks, misses, lacks, next: next?.id ?? null };
  });
  return {
    program,
    steps: steps.sort((a, b) => b.cases - a.cases),
    demotions: standings.reduce((sum, { demotions }) => sum + demotions, 0),
    revisions: (await revisionsOf(store, chain.id)).map(({ revision, at, origin, steps, promoted }) => ({
      revision,
      at,
      origin,
      steps: JSON.parse(steps),
      promoted: JSON.parse(promoted),
    })),
  };
}
