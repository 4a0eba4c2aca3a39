// Brings what may be served to the shims: a writer announces it in the store, and each home mirrors that in its files.
import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { CHAIN_FORMAT } from '../runtime/chain/chain.js';
import { groupBy } from '../runtime/group.js';
import {
  CATALOG_FORMAT,
  type Catalog,
  type ChainEntry,
  catalogSchema,
  chainFileName,
  LEASE_FORMAT,
  type Standing,
} from '../runtime/home/catalog.js';
import { type Home, writeAtomically } from '../runtime/home/home.js';
import { digest, parseJson } from '../runtime/json.js';
import { SETTINGS } from '../runtime/settings.js';
import { syncPanic } from './steer.js';
import { programAt } from './store/revisions.js';
import type { StandingRow, Store } from './store/tables.js';
import { getMeta, setMeta } from './store/write.js';

/** A shim may still hold the catalog that names an older file. */
const KEEP_REPLACED_MS = 10_000;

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

function filesNamedIn(index: string): string[] {
  const versions = catalogSchema.safeParse(parseJson(index)).data?.versions ?? [];
  return versions.flatMap(({ chains }) => Object.values(chains).map(chainFileName));
}

/** The last thing that a writer does, if it may have changed what is served. */
export async function announce(store: Store): Promise<void> {
  const text = JSON.stringify(await readCatalog(store));
  if (digest(text) === (await getMeta(store, 'catalog digest'))) return;
  await setMeta(store, 'catalog', text);
  await setMeta(store, 'catalog digest', digest(text));
}

/** Chain files come first, so that the catalog never names one that is not there. */
export async function mirror(store: Store, home: Home): Promise<void> {
  await syncPanic(store, home);
  const text = await getMeta(store, 'catalog');
  if (!text) return;
  const named = new Set([home.index, home.lease]);
  for (const [anchor, entry] of (JSON.parse(text) as Catalog).versions.flatMap(({ chains }) =>
    Object.entries(chains),
  )) {
    const file = join(home.chains, chainFileName(entry));
    named.add(file);
    const program = existsSync(file) ? undefined : await programAt(store, entry.id, entry.revision);
    if (program) writeAtomically(file, JSON.stringify({ ...CHAIN_FORMAT, id: entry.id, anchor, program }));
  }
  // Another writer may have mirrored a newer one meanwhile.
  if (digest(text) !== (await getMeta(store, 'catalog digest'))) return mirror(store, home);
  const before = existsSync(home.index) ? readFileSync(home.index, 'utf8') : '';
  const replaced = new Set(text === before ? [] : filesNamedIn(before));
  if (text !== before) writeAtomically(home.index, text);
  for (const name of readdirSync(home.chains)) {
    const file = join(home.chains, name);
    if (named.has(file)) continue;
    // A replaced file's age is counted from when it was replaced.
    if (replaced.has(name)) utimesSync(file, new Date(), new Date());
    else if (Date.now() - statSync(file).mtimeMs > KEEP_REPLACED_MS) rmSync(file);
  }
}

export function renewLease(home: Home): void {
  writeAtomically(home.lease, JSON.stringify({ ...LEASE_FORMAT, until: Date.now() + SETTINGS.leaseMs }));
}
