// The scopes that credentials own.

import { db } from '../builder.js';
import type { Store } from '../store.js';

/** Each such scope that a shim has seen, once for each setup. Agents with the same setup look the same. */
export function credentialScopes(store: Store): Promise<{ setup: string; scope: string; agent: string }[]> {
  return db(store)
    .selectFrom('versions')
    .where('scope', 'like', 'key-%')
    .where('imported', '=', 0)
    .groupBy(['setup', 'scope'])
    .select(({ fn }) => ['setup', 'scope', fn.min('agent').as('agent')])
    .orderBy('agent')
    .execute();
}
