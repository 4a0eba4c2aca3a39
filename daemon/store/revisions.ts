// Reads each chain's programs, past and present.
import type { Program } from '../../runtime/core/chain/chain.js';
import { db } from './builder.js';
import type { Store } from './store.js';
import type { RevisionRow } from './tables.js';

export async function programAt(store: Store, chain: string, revision: number): Promise<Program | undefined> {
  const row = await db(store)
    .selectFrom('revisions')
    .select('program')
    .where('chain', '=', chain)
    .where('revision', '=', revision)
    .executeTakeFirst();
  return row && JSON.parse(row.program);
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
