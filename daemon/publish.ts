// Says in the store what may be served. Each home mirrors that in its files.

import { CATALOG_FORMAT, type Catalog, type ChainEntry, type Standing } from '../runtime/core/chain/catalog.js';
import { groupBy } from '../runtime/core/group.js';
import { digest } from '../runtime/core/json.js';
import { SETTINGS } from '../runtime/core/settings.js';
import type { StandingRow, Store } from './store/tables.js';
import { getMeta, setMeta } from './store/write.js';

function standingOf({ state, kind, budget, threshold, cases, misses, drift, demotions }: StandingRow): Standing {
  return {
    state,
    kind,
    budget,
    threshold,
    missRate: misses / (cases || 1),
    young: cases < SETTINGS.youngCases,
    drift,
    demotions,
  };
}

export async function readCatalog(store: Store): Promise<Catalog> {
  const compiled = store.selectFrom('chains').where('program', 'is not', null);
  const chains = groupBy(
    await compiled.select(['id', 'version', 'anchor', 'revision', 'state', 'disabled']).orderBy('id').execute(),
    ({ version }) => version,
  );
  const standings = groupBy(
    await store.selectFrom('standings').selectAll().orderBy('step').execute(),
    ({ chain }) => chain,
  );
  const signatures = store.selectFrom('versions').select('signature').where('id', 'in', compiled.select('version'));
  const rows = await store
    .selectFrom('versions')
    .selectAll()
    .where('signature', 'in', signatures)
    .where('imported', '=', 0)
    .orderBy('seen_at')
    .execute();
  const marked = await store
    .selectFrom('versions')
    .select(['scope', 'agent'])
    .distinct()
    .where('stateful', '=', 1)
    .execute();
  const versions = rows.flatMap(({ id, signature, scope, agent, snapshot, template }) => {
    const entries = (chains.get(id) ?? []).map(({ id, anchor, revision, state, disabled }): [string, ChainEntry] => {
      const steps = Object.fromEntries((standings.get(id) ?? []).map((row) => [row.step, standingOf(row)]));
      return [anchor, { id, revision, state, disabled: disabled ? true : undefined, steps }];
    });
    const stateful = marked.some((other) => other.scope === scope && other.agent === agent) || undefined;
    const version = { id, signature, scope, agent, snapshot, template: JSON.parse(template), stateful };
    return entries.length ? [{ ...version, chains: Object.fromEntries(entries) }] : [];
  });
  const snapshots = Object.fromEntries(
    [...groupBy(rows, ({ signature }) => signature)]
      .map(([signature, its]) => {
        const name = its.at(-1)?.snapshot ?? '';
        return [
          signature,
          { name, since: (its.findLast(({ snapshot }) => snapshot !== name)?.seen_at ?? 0) + 1 },
        ] as const;
      })
      .sort(([a], [b]) => (a < b ? -1 : 1)),
  );
  return { ...CATALOG_FORMAT, versions: versions.sort((a, b) => (a.id < b.id ? -1 : 1)), snapshots };
}

/** The last thing that a writer does, if it may have changed what is served. */
export async function announce(store: Store): Promise<void> {
  const text = JSON.stringify(await readCatalog(store));
  if (digest(text) === (await getMeta(store, 'catalog digest'))) return;
  await setMeta(store, 'catalog', text);
  await setMeta(store, 'catalog digest', digest(text));
}
