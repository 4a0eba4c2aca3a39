// What commands ask about the latest traffic, to tell what is in use now from what once was.
import { db } from '../builder.js';
import type { Store } from '../store.js';
import type { StepRow, VersionRow } from '../tables.js';
import type { Selection } from '../tallies.js';

export type SeenVersion = Pick<VersionRow, 'id' | 'scope' | 'agent' | 'seen_at' | 'imported'>;
export type WeighedAudits = Pick<StepRow, 'agent' | 'version' | 'kind' | 'budget' | 'agreed'> & { stoodFor: number };

export function listVersions(store: Store, { agent, scope }: Selection): Promise<SeenVersion[]> {
  return db(store)
    .selectFrom('versions')
    .select(['id', 'scope', 'agent', 'seen_at', 'imported'])
    .where((row) => row.and({ agent, scope }))
    .orderBy('created_at')
    .execute();
}

/** The version of each of the newest steps before `to`, the newest first. */
export async function latestVersionIds(store: Store, to: number | undefined, limit: number): Promise<string[]> {
  const rows = await db(store)
    .selectFrom('steps')
    .select('version')
    .where('at', '<', to ?? Number.MAX_SAFE_INTEGER)
    .where('outcome', '!=', 'imported')
    .orderBy('at', 'desc')
    .orderBy('seq', 'desc')
    .limit(limit)
    .execute();
  return rows.flatMap(({ version }) => version ?? []);
}

/** An audit's weight is one over the chance that it was drawn, so it stands for one served step fewer than its weight. */
export function weighAudits(store: Store, selection: Selection): Promise<WeighedAudits[]> {
  const { from = 0, to = Number.MAX_SAFE_INTEGER, agent, scope } = selection;
  const traits = ['agent', 'version', 'kind', 'budget', 'agreed'] as const;
  return db(store)
    .selectFrom('steps')
    .select(traits)
    .select((row) => row.fn.sum<number>(row('weight', '-', row.lit(1))).as('stoodFor'))
    .where((row) => row.and([row('at', '>=', from), row('at', '<', to), row.and({ agent, scope })]))
    .where((row) => row.and([row('outcome', '=', 'audited'), row('agreed', 'is not', null), row('weight', '>', 1)]))
    .groupBy(traits)
    .execute();
}
