// Reads from the store all that one chain is compiled from.

import type { Case } from '../../models/case.js';
import { assignTasks } from '../../models/case.js';
import type { Evidence } from '../../models/certification/evidence.js';
import { NO_EVIDENCE } from '../../models/certification/evidence.js';
import type { Compiled, TrainingSet } from '../../models/compile/compile.js';
import { progressAtFit } from '../../models/compile/schedule.js';
import { parseProgram } from '../../runtime/core/chain/chain-file.js';
import type { Config } from '../../runtime/core/config.js';
import { type Json, same, walk } from '../../runtime/core/json.js';
import { memoize } from '../../runtime/core/memo.js';
import { EXACT } from '../../runtime/core/messages/agreement.js';
import { parseAnchor } from '../../runtime/core/messages/anchor.js';
import type { Policy } from '../../runtime/core/policy.js';
import { policyFor, poolOf, proseIn, termsOf } from '../../runtime/core/policy.js';
import { loadCases, loadLaterTurns } from '../store/cases.js';
import { chainAtAnchor, loadChain } from '../store/chains.js';
import { loadTexts } from '../store/content.js';
import type { Store } from '../store/store.js';
import type { ChainRow, VersionRow } from '../store/tables.js';
import { forerunnersOf, loadVersion, toolsOfVersion } from '../store/versions.js';

/** A chain, with the version that it belongs to. */
export interface PlacedChain {
  chain: ChainRow;
  version: VersionRow;
  policy: Policy;
  /** Later steps are not loaded. */
  upTo: number;
}

export async function loadPlacedChain(
  store: Store,
  job: { chain: string; config: Config; upTo: number },
): Promise<PlacedChain> {
  const { chain: id, config, upTo } = job;
  const chain = await loadChain(store, id);
  const version = chain && (await loadVersion(store, chain.version));
  if (!chain || !version) throw new Error(`chain ${id} was removed before it was compiled`);
  return { chain, version, upTo, policy: policyFor(config, version.agent, await toolsOfVersion(store, version.id)) };
}

export async function casesAfter(store: Store, placed: PlacedChain, after: number, most?: number): Promise<Case[]> {
  const loaded = await loadCases(store, placed.chain.id, JSON.parse(placed.version.template), after, most);
  const cases = loaded.filter(({ seq }) => seq <= placed.upTo);
  await loadLaterTurns(store, cases, termsOf(placed.policy));
  return assignTasks(cases);
}

/** The chains at the same anchor in the versions that this one descends from, the nearest first. */
async function lendersOf(store: Store, placed: PlacedChain): Promise<PlacedChain[]> {
  const lenders: PlacedChain[] = [];
  for (const version of await forerunnersOf(store, placed.version)) {
    const chain = await chainAtAnchor(store, version.id, placed.chain.anchor);
    if (chain) lenders.push({ ...placed, chain, version });
  }
  return lenders;
}

/** A program may take megabytes, so it is read once. */
const programIn = memoize(({ program }: ChainRow) => (program ? parseProgram(program) : undefined));

const evidenceIn = ({ evidence }: ChainRow): Evidence => (evidence ? JSON.parse(evidence) : NO_EVIDENCE);

/** The program in force, with its evidence. An operator's program was made from none of the cases after its pin. */
export function inForce({ chain, policy }: PlacedChain): Compiled | undefined {
  const program = programIn(chain);
  if (!program) return undefined;
  const evidence = chain.evidence ? evidenceIn(chain) : { ...NO_EVIDENCE, through: chain.pinned_after ?? 0 };
  // Evidence with no `progress` came from cross-validation, and evidence under another `match` says nothing of this one.
  // The chain's cases are then predicted anew, in stages.
  const isCurrent = evidence.progress !== undefined && same(program.habits?.match ?? EXACT, policy.match);
  const isUsable = isCurrent || chain.pinned_after !== null;
  return isUsable ? { program, evidence } : undefined;
}

/** The nearest forerunner's program, which a chain starts with. It has seen none of this chain's cases. */
export async function toBorrow(store: Store, placed: PlacedChain): Promise<Compiled | undefined> {
  const lender = (await lendersOf(store, placed)).find(({ chain }) => chain.program)?.chain;
  if (!lender?.program) return undefined;
  const { members, disowned, progress } = evidenceIn(lender);
  const fittedOn = progress?.before ?? { cases: lender.cases, steps: lender.cases };
  const evidence = {
    ...NO_EVIDENCE,
    members,
    disowned,
    progress: progressAtFit(progress, fittedOn, store.environment.now()),
  };
  return { program: parseProgram(lender.program), evidence };
}

/** The values that the enums in a version's tool schemas name. */
async function listedValues(store: Store, setup: string): Promise<Set<Json>> {
  const text = (await loadTexts(store, [setup])).get(setup) ?? '{}';
  return new Set(walk(JSON.parse(text) as Json).flatMap(([path, value]) => (path.at(-2) === 'enum' ? [value] : [])));
}

export async function loadTrainingSet(store: Store, placed: PlacedChain): Promise<TrainingSet> {
  const { now, settings } = store.environment;
  const cases = await casesAfter(store, placed, 0);
  const inherited: Case[] = [];
  for (const forerunner of await lendersOf(store, placed)) {
    const room = settings.casesPerChain - cases.length - inherited.length;
    if (room > 0) inherited.unshift(...(await casesAfter(store, forerunner, 0, room)));
  }
  return {
    anchor: parseAnchor(placed.chain.anchor),
    cases,
    inherited,
    listed: await listedValues(store, placed.version.setup),
    poolOf: (tools) => poolOf(placed.policy, tools),
    match: placed.policy.match,
    isProse: (tool, field) => proseIn(placed.policy, tool, field),
    known: programIn(placed.chain),
    now: now(),
  };
}
