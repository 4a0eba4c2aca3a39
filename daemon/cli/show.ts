// `wellworn show CHAIN`
import { toolsIn } from '../../runtime/chain/action.js';
import type { Program } from '../../runtime/chain/chain.js';
import type { Home } from '../../runtime/home/home.js';
import type { Store } from '../store/tables.js';
import { type ChainSummary, chainTable, listChains, shortId } from './chains.js';
import { listProgram, type StepReport } from './listing.js';
import { readStore } from './read-store.js';
import { CommandError, commandFor, count, figure, type ReportOptions, report } from './terminal.js';

interface ChainReport extends ChainSummary {
  /** Counts the steps that have since left the program too. */
  demotions: number;
  program: StepReport[];
  listing: string[];
}

function find(home: Home, list: ChainSummary[], prefix: string): ChainSummary {
  const matches = list.filter(({ id }) => id.startsWith(prefix));
  const [chain] = matches;
  if (!chain) {
    throw new CommandError(`No chain's id starts with "${prefix}".`, [
      `Run ${commandFor(home, 'chains')} to list them.`,
    ]);
  }
  if (matches.length === 1) return chain;
  throw new CommandError(`The ids of ${matches.length} chains start with "${prefix}".`, [
    ...chainTable(matches),
    `Give more of the id, as in ${commandFor(home, 'show', chain.id)}.`,
  ]);
}

async function readChain(store: Store, chain: ChainSummary, list: ChainSummary[], all: boolean): Promise<ChainReport> {
  const row = await store.selectFrom('chains').where('id', '=', chain.id).select('program').executeTakeFirstOrThrow();
  const standings = await store.selectFrom('standings').where('chain', '=', chain.id).selectAll().execute();
  const program: Program = JSON.parse(row.program ?? '');
  const steps = Object.entries(program.steps).map(([id, { action }]): StepReport => {
    const standing = standings.find(({ step }) => step === id);
    const { state = 'shadow', kind = null, budget = null, threshold = 1, lacks = null } = standing ?? {};
    const { cases = 0, tasks = 0, misses = 0 } = standing ?? {};
    const tools = toolsIn(action);
    const next = list.find(({ version, anchor }) => version === chain.version && anchor === `after ${tools.join('+')}`);
    return { id, state, kind, tools, budget, threshold, cases, tasks, misses, lacks, next: next?.id ?? null };
  });
  steps.sort((a, b) => b.cases - a.cases);
  const demotions = standings.reduce((sum, standing) => sum + standing.demotions, 0);
  return { ...chain, demotions, program: steps, listing: listProgram(program, steps, all) };
}

function describe(chain: ChainReport): string[] {
  const { id, state, revision, demotions, agent, version, anchor, served, steps, listing } = chain;
  return [
    `chain ${id}  ${state}, revision ${revision}${demotions ? `, ${count(demotions, 'demotion')} so far` : ''}`,
    `agent ${agent}, version ${shortId(version)}, entered at "${anchor}"`,
    `served ${figure(served)} of ${count(steps, 'step')}`,
    '',
    ...listing,
  ];
}

export async function show(home: Home, prefix: string, options: ReportOptions & { all?: boolean }): Promise<void> {
  const chain = await readStore(home, async (store) => {
    const list = await listChains(store);
    return readChain(store, find(home, list, prefix), list, options.all ?? false);
  });
  if (!chain)
    throw new CommandError(`No chains in ${home.root} yet.`, [`Run ${commandFor(home, 'stats')} to see why.`]);
  report(chain, options, describe);
}
