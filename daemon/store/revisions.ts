// Each chain's programs, past and present.
import type { Program } from '../../runtime/core/chain/chain.js';
import type { RevisionRow, Store } from './tables.js';

/** Besides so many of the newest, the last one with each set of steps is kept. */
const NEWEST_KEPT = 10;
const MOST_KEPT = 30;

export async function programAt(store: Store, chain: string, revision: number): Promise<Program | undefined> {
  const row = await store
    .selectFrom('revisions')
    .select('program')
    .where('chain', '=', chain)
    .where('revision', '=', revision)
    .executeTakeFirst();
  return row && JSON.parse(row.program);
}

/** The newest first, without their programs. */
export function revisionsOf(store: Store, chain: string): Promise<Omit<RevisionRow, 'program' | 'chain'>[]> {
  return store
    .selectFrom('revisions')
    .select(['revision', 'at', 'origin', 'through', 'steps', 'promoted'])
    .where('chain', '=', chain)
    .orderBy('revision', 'desc')
    .execute();
}

/** Makes a program the chain's own, and gives its number. Only within `writing`. */
export async function addRevision(
  store: Store,
  row: Pick<RevisionRow, 'chain' | 'program' | 'origin' | 'through'>,
): Promise<number> {
  const { chain, program } = row;
  const { revisions } = await store
    .updateTable('chains')
    .set((old) => ({ program, revision: old('revisions', '+', 1), revisions: old('revisions', '+', 1) }))
    .where('id', '=', chain)
    .returning('revisions')
    .executeTakeFirstOrThrow();
  const steps = JSON.stringify(Object.keys((JSON.parse(program) as Program).steps).sort());
  await store
    .insertInto('revisions')
    .values({ ...row, revision: revisions, at: Date.now(), steps, promoted: '[]' })
    .execute();
  const kept = (await revisionsOf(store, chain))
    .filter((one, age, all) => age < NEWEST_KEPT || all.findIndex((other) => other.steps === one.steps) === age)
    .slice(0, MOST_KEPT)
    .map(({ revision }) => revision);
  await store.deleteFrom('revisions').where('chain', '=', chain).where('revision', 'not in', kept).execute();
  return revisions;
}
