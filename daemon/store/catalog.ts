// Reads the rows of which the catalog is made.
import type { ChainFields } from '../lifecycle/state.js';
import { db } from './builder.js';
import type { Store } from './store.js';
import type { StandingRow, VersionRow } from './tables.js';

export interface CatalogRows {
  /** The chains that have a program, and all rules, in the order of their ids. */
  chains: Pick<ChainFields, 'id' | 'version' | 'anchor' | 'revision' | 'state' | 'disabled'>[];
  rules: StandingRow[];
  /** The live versions that share a signature with one that has a program, in the order in which they were last seen. */
  versions: VersionRow[];
  /** The agents that name responses which the provider has stored. */
  stateful: Pick<VersionRow, 'scope' | 'agent'>[];
}

export async function catalogRows(store: Store): Promise<CatalogRows> {
  const compiled = db(store).selectFrom('chains').where('program', 'is not', null);
  const versions = db(store).selectFrom('versions');
  const signatures = versions.select('signature').where('id', 'in', compiled.select('version'));
  return {
    chains: await compiled.select(['id', 'version', 'anchor', 'revision', 'state', 'disabled']).orderBy('id').execute(),
    rules: await db(store).selectFrom('standings').selectAll().orderBy('step').execute(),
    versions: await versions
      .selectAll()
      .where('signature', 'in', signatures)
      .where('imported', '=', 0)
      .orderBy('seen_at')
      .execute(),
    stateful: await versions.select(['scope', 'agent']).distinct().where('stateful', '=', 1).execute(),
  };
}
