// What the store knows that bears on an import.

import type { Store } from '../../daemon/store/tables.js';
import { inBatches } from '../../daemon/store/write.js';
import type { Skip } from '../logs/skips.js';
import type { Imported } from './records.js';

/** The agent that each step is stored under, if it is. */
export async function agentsOf(store: Store, steps: Imported[]): Promise<Map<string, string | null>> {
  const agents = new Map<string, string | null>();
  for (const ids of inBatches(steps.map(({ record }) => record.id))) {
    const rows = await store.selectFrom('steps').select(['id', 'agent']).where('id', 'in', ids).execute();
    for (const { id, agent } of rows) agents.set(id, agent);
  }
  return agents;
}

/** For each step, why it is not to be stored. A served reply has no call id, but is known by its history and text. */
export async function reasonsToSkip(store: Store, steps: Imported[]): Promise<(Skip | undefined)[]> {
  const stored = await agentsOf(store, steps);
  const replies = await store
    .selectFrom('steps')
    .select(['history', 'turn'])
    .distinct()
    .where('outcome', '=', 'served')
    .where('first_call', 'is', null)
    .execute();
  const served = new Set(replies.map(({ history, turn }) => `${history} ${JSON.parse(turn ?? '{}').text}`));
  return steps.map(({ record: { id, asked, turn } }) => {
    if (stored.has(id)) return 'already-imported';
    return served.has(`${asked?.history} ${turn?.text}`) ? 'served' : undefined;
  });
}

/** Whose calls shims have recorded, the latest first. */
export function liveAgents(store: Store): Promise<{ scope: string; agent: string }[]> {
  return store
    .selectFrom('versions')
    .select(['scope', 'agent'])
    .where('imported', '=', 0)
    .groupBy(['scope', 'agent'])
    .orderBy(({ fn }) => fn.max('seen_at'), 'desc')
    .execute();
}
