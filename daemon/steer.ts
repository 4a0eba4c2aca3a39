// What an operator can do to one chain. Call each within `writing`, and then `announce` the catalog. Each writes its own
// entry in the ledger. All but `loadProgram` give that entry's words, or nothing if there was nothing to change.
import type { Program } from '../runtime/core/chain/chain.js';
import { storedProgram } from './compile/program.js';
import { markDisabled } from './edits/steering.js';
import type { ChainEvent } from './lifecycle/events.js';
import { applyEvent } from './store/apply.js';
import { lastSeq } from './store/meta.js';
import type { Store } from './store/store.js';
import type { RevisionRow } from './store/tables.js';

async function steer(store: Store, chains: string[], event: ChainEvent): Promise<string | undefined> {
  const effects = await applyEvent(store, chains, event);
  return effects.find((effect) => effect.type === 'log')?.detail;
}

/** This and `enableChain` hold at the chain's anchor for every version of its agent, later ones too. */
export async function disableChain(store: Store, chain: string, actor: string): Promise<string | undefined> {
  return steer(store, await markDisabled(store, chain, true), { type: 'disabled', actor });
}

export async function enableChain(store: Store, chain: string, actor: string): Promise<string | undefined> {
  return steer(store, await markDisabled(store, chain, false), { type: 'enabled', actor });
}

export function unpinChain(store: Store, chain: string, actor: string): Promise<string | undefined> {
  return steer(store, [chain], { type: 'unpinned', actor });
}

/** Puts a kept revision in force, and pins it. */
export function rollBackChain(
  store: Store,
  chain: string,
  { revision, through, promoted }: Pick<RevisionRow, 'revision' | 'through' | 'promoted'>,
  actor: string,
): Promise<string | undefined> {
  return steer(store, [chain], { type: 'rolled-back', actor, revision, through, promoted: JSON.parse(promoted) });
}

/** Puts a program from a file in force, in shadow, and pins it. Gives its revision. */
export async function loadProgram(
  store: Store,
  chain: string,
  program: Program,
  { file, actor }: { file: string; actor: string },
): Promise<number> {
  const stored = storedProgram(program, await lastSeq(store));
  const effects = await applyEvent(store, [chain], { type: 'loaded', actor, file, program: stored });
  const added = effects.find((effect) => effect.type === 'add-revision');
  if (!added) throw new Error(`There is no chain ${chain}.`);
  return added.revision;
}
