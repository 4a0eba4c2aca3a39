// Removes a run or a scope from the store, and all that was learned from it.
import { sql } from 'kysely';
import { ACTOR } from '../runtime/shim/panic.js';
import { count } from '../tools/text/numbers.js';
import { announce } from './publish.js';
import { isPostgres } from './store/postgres.js';
import { distinct, dropVersions, REMOVED, type Removed, removeSteps, STEPS_AT_ONCE, unlearn } from './store/remove.js';
import type { Store } from './store/tables.js';
import { addEvent, inBatches, writing } from './store/write.js';

/** At least one is set. With both, it is that run in that scope. */
export interface Subject {
  run?: string;
  scope?: string;
}

export interface Forgotten {
  steps: number;
  /** Those that lost their programs. */
  chains: string[];
}

/** A served step taught nothing. A program is lent only within its scope, to chains at the same point of a run. */
async function taughtBy(store: Store, steps: Removed[]): Promise<{ id: string; revisions: number }[]> {
  const ids = distinct(steps.map(({ outcome, chain }) => (outcome === 'served' ? null : chain)));
  if (!ids.length) return [];
  const chains = store
    .selectFrom('chains')
    .innerJoin('versions', 'versions.id', 'chains.version')
    .select(['chains.id', 'scope', 'anchor', 'revisions']);
  const own = await chains.where('chains.id', 'in', ids).execute();
  const borrowed = store.selectFrom('revisions').select('chain').where('origin', '=', 'borrowed');
  const borrowers = await chains.where('chains.id', 'in', borrowed).execute();
  return [
    ...own,
    ...borrowers.filter((one) => own.some(({ scope, anchor }) => scope === one.scope && anchor === one.anchor)),
  ];
}

/** What a scope can have without a step: a pinned chain, and totals. */
async function forgetScope(store: Store, scope: string): Promise<string[]> {
  const versions = store.selectFrom('versions').select('id').where('scope', '=', scope);
  const chains = await store
    .selectFrom('chains')
    .select('id')
    .where('version', 'in', versions)
    .where('program', 'is not', null)
    .execute();
  await unlearn(
    store,
    chains.map(({ id }) => id),
  );
  for (const batch of inBatches(await versions.execute()))
    await dropVersions(
      store,
      batch.map(({ id }) => id),
    );
  await store.deleteFrom('tallies').where('scope', '=', scope).execute();
  return chains.map(({ id }) => id);
}

/** It goes by batches, each of which leaves the store whole. If it is interrupted, doing it again finishes it. */
export async function forget(store: Store, { run, scope }: Subject): Promise<Forgotten> {
  const chains = new Set<string>();
  let steps = 0;
  for (let more = true; more; ) {
    more = await writing(store, async (inside) => {
      const rows = await inside
        .selectFrom('steps')
        .select([...REMOVED, 'run'])
        .$if(run !== undefined, (query) => query.where('run', '=', run ?? ''))
        .$if(scope !== undefined, (query) => query.where('scope', '=', scope ?? ''))
        .limit(STEPS_AT_ONCE)
        .execute();
      if (rows.length) {
        const taught = await taughtBy(inside, rows);
        const reports = inside.deleteFrom('events').where('kind', '=', 'bad-run');
        await reports.where('detail', 'in', distinct(rows.map((row) => row.run))).execute();
        await removeSteps(inside, rows);
        await unlearn(
          inside,
          taught.map(({ id }) => id),
        );
        await dropVersions(inside, distinct(rows.map(({ version }) => version)));
        for (const { id, revisions } of taught) if (revisions) chains.add(id);
        steps += rows.length;
      } else {
        if (run === undefined) for (const id of await forgetScope(inside, scope ?? '')) chains.add(id);
        // The name may be personal, so the ledger does not get it.
        const detail = `${run === undefined ? 'a scope' : 'a run'} of ${count(steps, 'step')}`;
        if (steps || chains.size) await addEvent(inside, { kind: 'forget', actor: ACTOR, detail });
      }
      await announce(inside);
      return rows.length > 0;
    });
  }
  return { steps, chains: [...chains] };
}

/** Deleted rows stay in SQLite's log, and parts of them in its pages. Gives whether they are gone. */
export async function scrub(store: Store): Promise<boolean> {
  if (isPostgres(store)) return false;
  await sql`vacuum`.execute(store);
  return (await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(store)).rows[0]?.busy === 0;
}
