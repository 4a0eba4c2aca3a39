// Reads from the store all that one chain is compiled from.
import { assignTasks, type Case } from '../../models/case.js';
import type { Lesson } from '../../models/compile/compile.js';
import { sharedFeatures } from '../../models/training/training.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { wordsOf } from '../../runtime/core/chain/condition.js';
import type { Config } from '../../runtime/core/config.js';
import { type Json, walk } from '../../runtime/core/json.js';
import { policyFor, poolOf } from '../../runtime/core/policy.js';
import type { Settings } from '../settings.js';
import { loadCases } from '../store/cases.js';
import { loadChain, programAtAnchor } from '../store/chains.js';
import { loadTexts } from '../store/content.js';
import type { Store } from '../store/store.js';
import { loadVersion } from '../store/versions.js';

/** Whether the messages are open text. Where nearly every word recurs, words alone tell them apart. */
export function needsEmbeddings(cases: Case[], settings: Settings): boolean {
  if (cases.length < settings.casesForEmbedding) return false;
  const shared = new Set(sharedFeatures(cases, ({ scene }) => wordsOf(scene.message)));
  const novel = cases.filter(({ scene }) => [...wordsOf(scene.message)].some((word) => !shared.has(word)));
  return novel.length > settings.openTextShare * cases.length;
}

/** The values that the enums in a version's tool schemas name. */
async function listedValues(store: Store, setup: string): Promise<Set<Json>> {
  const text = (await loadTexts(store, [setup])).get(setup) ?? '{}';
  return new Set(walk(JSON.parse(text) as Json).flatMap(([path, value]) => (path.at(-2) === 'enum' ? [value] : [])));
}

export async function loadTrainingSet(store: Store, id: string, config: Config): Promise<Lesson> {
  const chain = await loadChain(store, id);
  const version = chain && (await loadVersion(store, chain.version));
  if (!chain || !version) throw new Error(`chain ${id} was removed before it was compiled`);
  const policy = policyFor(config, version.agent);
  const isPinned = chain.pinned_after !== null;
  // The last compile is a start for this one only if it was the chain's own, and no case has been retired since.
  const continues = !isPinned && !chain.borrowed && chain.compiled_cases > 0;
  const program: Program | undefined = chain.program && (isPinned || continues) ? JSON.parse(chain.program) : undefined;
  return {
    anchor: chain.anchor,
    cases: assignTasks(await loadCases(store, id, JSON.parse(version.template), chain.pinned_after ?? 0)),
    listed: await listedValues(store, version.setup),
    poolOf: (tools) => poolOf(policy, tools),
    last: continues && program && chain.evidence ? { program, evidence: JSON.parse(chain.evidence) } : undefined,
    pinned: isPinned ? program : undefined,
    neighbour: version.neighbour ? await programAtAnchor(store, version.neighbour, chain.anchor) : undefined,
  };
}
