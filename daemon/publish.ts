// Writes what the store holds to the home's chains folder, where shims read it.
import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { CHAIN_FORMAT } from '../runtime/chain/chain.js';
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
import { parseJson } from '../runtime/json.js';
import { SETTINGS } from '../runtime/settings.js';
import { groupBy } from './compile/case.js';
import type { StandingRow, Store } from './store/tables.js';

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
    await compiled.select(['id', 'version', 'anchor', 'revision', 'state']).execute(),
    ({ version }) => version,
  );
  const standings = groupBy(await store.selectFrom('standings').selectAll().execute(), ({ chain }) => chain);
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
    const entries = (chains.get(id) ?? []).map(({ id, anchor, revision, state }): [string, ChainEntry] => {
      const steps = Object.fromEntries((standings.get(id) ?? []).map((row) => [row.step, standingOf(row)]));
      return [anchor, { id, revision, state, steps }];
    });
    const stateful = marked.some((other) => other.scope === scope && other.agent === agent) || undefined;
    const version = { id, signature, scope, agent, snapshot, template: JSON.parse(template), stateful };
    return entries.length ? [{ ...version, chains: Object.fromEntries(entries) }] : [];
  });
  const snapshots = Object.fromEntries(
    rows.map(({ signature, snapshot, seen_at }) => [signature, { name: snapshot, since: seen_at }]),
  );
  return { ...CATALOG_FORMAT, versions: versions.sort((a, b) => (a.id < b.id ? -1 : 1)), snapshots };
}

function filesNamedIn(index: string): string[] {
  const versions = catalogSchema.safeParse(parseJson(index)).data?.versions ?? [];
  return versions.flatMap(({ chains }) => Object.values(chains).map(chainFileName));
}

/** Chain files come first, so that the catalog never names one that is not there. */
export async function publish(store: Store, home: Home): Promise<void> {
  const catalog = await readCatalog(store);
  const named = new Set([home.index, home.lease]);
  for (const [anchor, entry] of catalog.versions.flatMap(({ chains }) => Object.entries(chains))) {
    const file = join(home.chains, chainFileName(entry));
    named.add(file);
    if (existsSync(file)) continue;
    const { program } = await store
      .selectFrom('chains')
      .select('program')
      .where('id', '=', entry.id)
      .executeTakeFirstOrThrow();
    writeAtomically(
      file,
      JSON.stringify({ ...CHAIN_FORMAT, id: entry.id, anchor, program: JSON.parse(program ?? '') }),
    );
  }
  const text = JSON.stringify(catalog);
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
