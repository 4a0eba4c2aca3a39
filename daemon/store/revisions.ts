// Reads each chain's programs, past and present.

import type { Program } from '../../runtime/core/chain/chain.js';
import { parseProgram } from '../../runtime/core/chain/chain-file.js';
import { db } from './builder.js';
import type { Store } from './store.js';
import type { RevisionRow } from './tables.js';

export async function programAt(store: Store, chain: string, revision: number): Promise<Program | undefined> {
  const text = await programTextAt(store, chain, revision);
  return text === undefined ? undefined : parseProgram(text);
}

/** Gives the program as it is written in a chain's file. */
export async function programTextAt(store: Store, chain: string, revision: number): Promise<string | undefined> {
  const row = await db(store)
    .selectFrom('revisions')
    .select('program')
    .where('chain', '=', chain)
    .where('revision', '=', revision)
    .executeTakeFirst();
  return row?.program;
}

/** Gives the revisions without their programs, with the newest first. */
export function revisionsOf(store: Store, chain: string): Promise<Omit<RevisionRow, 'program' | 'chain'>[]> {
  return db(store)
    .selectFrom('revisions')
    .select(['revision', 'at', 'origin', 'through', 'steps', 'promoted'])
    .where('chain', '=', chain)
    .orderBy('revision', 'desc')
    .execute();
}
