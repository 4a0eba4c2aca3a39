// Reads from the store all that one chain is compiled from.

import { assignTasks } from '../../models/case.js';
import type { TrainingSet } from '../../models/compile/compile.js';
import { parseProgram } from '../../runtime/core/chain/chain-file.js';
import type { Config } from '../../runtime/core/config.js';
import { type Json, walk } from '../../runtime/core/json.js';
import { parseAnchor } from '../../runtime/core/messages/anchor.js';
import { policyFor, poolOf } from '../../runtime/core/policy.js';
import { loadCases } from '../store/cases.js';
import { loadChain, programAtAnchor } from '../store/chains.js';
import { loadTexts } from '../store/content.js';
import type { Store } from '../store/store.js';
import { loadVersion } from '../store/versions.js';

/** The values that the enums in a version's tool schemas name. */
async function listedValues(store: Store, setup: string): Promise<Set<Json>> {
  const text = (await loadTexts(store, [setup])).get(setup) ?? '{}';
  return new Set(walk(JSON.parse(text) as Json).flatMap(([path, value]) => (path.at(-2) === 'enum' ? [value] : [])));
}

export async function loadTrainingSet(store: Store, id: string, config: Config): Promise<TrainingSet> {
  const chain = await loadChain(store, id);
  const version = chain && (await loadVersion(store, chain.version));
  if (!chain || !version) throw new Error(`chain ${id} was removed before it was compiled`);
  const policy = policyFor(config, version.agent);
  const isPinned = chain.pinned_after !== null;
  // The last compile is a start for this one only if it was the chain's own, and no case has been retired since.
  const continues = !isPinned && !chain.borrowed && chain.compiled_cases > 0;
  const program = chain.program && (isPinned || continues) ? parseProgram(chain.program) : undefined;
  return {
    anchor: parseAnchor(chain.anchor),
    cases: assignTasks(await loadCases(store, id, JSON.parse(version.template), chain.pinned_after ?? 0)),
    listed: await listedValues(store, version.setup),
    poolOf: (tools) => poolOf(policy, tools),
    last: continues && program && chain.evidence ? { program, evidence: JSON.parse(chain.evidence) } : undefined,
    pinned: isPinned ? program : undefined,
    neighbour: version.neighbour ? await programAtAnchor(store, version.neighbour, chain.anchor) : undefined,
  };
}
