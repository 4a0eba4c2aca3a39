// What each version was compiled for, and which agents, scopes and tools have been seen.

import type { Setup } from '../../../runtime/core/guard/trace.js';
import type { Template } from '../../../runtime/core/text/template.js';
import { db } from '../builder.js';
import type { Store } from '../store.js';

export interface VersionDetails extends Setup {
  id: string;
  agent: string;
  signature: string;
  snapshot: string;
  template: Template;
}

export async function readVersion(store: Store, id: string | null): Promise<VersionDetails | undefined> {
  const row = await db(store)
    .selectFrom('versions')
    .innerJoin('texts', 'texts.hash', 'versions.setup')
    .select(['id', 'agent', 'signature', 'snapshot', 'template', 'text'])
    .where('id', '=', id ?? '')
    .executeTakeFirst();
  if (!row) return undefined;
  const { text, template, ...rest } = row;
  return { ...rest, ...(JSON.parse(text) as Setup), template: JSON.parse(template) };
}

/** The names of the tools that each agent has offered. */
export async function offeredTools(store: Store): Promise<Map<string, Set<string>>> {
  const setups = await db(store)
    .selectFrom('versions')
    .innerJoin('texts', 'texts.hash', 'versions.setup')
    .select(['agent', 'text'])
    .distinct()
    .orderBy('agent')
    .execute();
  const offered = new Map<string, Set<string>>();
  for (const { agent, text } of setups)
    offered.set(
      agent,
      new Set([...(offered.get(agent) ?? []), ...(JSON.parse(text) as Setup).tools.map(({ name }) => name)]),
    );
  return offered;
}

/** Whose calls shims have recorded, the latest first. */
export function liveAgents(store: Store): Promise<{ scope: string; agent: string }[]> {
  return db(store)
    .selectFrom('versions')
    .select(['scope', 'agent'])
    .where('imported', '=', 0)
    .groupBy(['scope', 'agent'])
    .orderBy(({ fn }) => fn.max('seen_at'), 'desc')
    .execute();
}

/** The agents that look the same under at least so many credentials, each of which is a scope of its own. */
export function agentsSplitByKey(store: Store, leastKeys: number): Promise<{ agent: string; scopes: number }[]> {
  return db(store)
    .selectFrom('versions')
    .where('scope', 'like', 'key-%')
    .where('imported', '=', 0)
    .groupBy('setup')
    .select(({ fn }) => [fn.min('agent').as('agent'), fn.count<number>('scope').distinct().as('scopes')])
    .having(({ fn }) => fn.count('scope').distinct(), '>=', leastKeys)
    .execute();
}
