// Copies what shims need from the store into the home's files: the salt, the panic switch, the catalog and its chains.
import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import {
  CATALOG_FORMAT,
  type Catalog,
  catalogSchema,
  chainFileName,
  LEASE_FORMAT,
} from '../runtime/core/chain/catalog.js';
import { CHAIN_FORMAT } from '../runtime/core/chain/chain.js';
import { digest, parseJson } from '../runtime/core/json.js';
import { SETTINGS } from '../runtime/core/settings.js';
import { type Home, prepareHome, stampOf, writeAtomically } from '../runtime/shim/home.js';
import { syncPanic } from './steer.js';
import { programAt } from './store/revisions.js';
import type { Store } from './store/tables.js';
import { getMeta } from './store/write.js';

interface Mirroring {
  /** The stamps of the chain files that were found right. With it, any other is compared with the store, and mended. */
  checked?: Map<string, string>;
  /** A shim may still hold the catalog that names an older file. */
  keepReplacedMs?: number;
}

const EMPTY = JSON.stringify({ ...CATALOG_FORMAT, versions: [], snapshots: {} } satisfies Catalog);

const textOf = (file: string): string => (existsSync(file) ? readFileSync(file, 'utf8') : '');

function filesNamedIn(index: string): string[] {
  const versions = catalogSchema.safeParse(parseJson(index)).data?.versions ?? [];
  return versions.flatMap(({ chains }) => Object.values(chains).map(chainFileName));
}

/** Scopes in the store were hashed with its salt. The first home to come gives it, and all others take it. */
export async function syncSalt(store: Store, home: Home): Promise<void> {
  const value = prepareHome(home);
  const stored = await getMeta(store, 'salt');
  if (stored) return stored === value ? undefined : writeAtomically(home.salt, stored);
  await store
    .insertInto('meta')
    .values({ key: 'salt', value })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return syncSalt(store, home);
}

/** Changes when there is something to mirror, and costs one small query. */
export async function newsOf(store: Store, home: Home): Promise<string> {
  const rows = store.selectFrom('meta').select('value').where('key', 'in', ['catalog digest', 'panic', 'salt']);
  return JSON.stringify([await rows.orderBy('key').execute(), stampOf(home.panic)]);
}

/** Chain files come first, so that the catalog never names one that is not there. */
export async function mirror(store: Store, home: Home, options: Mirroring = {}): Promise<void> {
  const { checked, keepReplacedMs = 10_000 } = options;
  await syncPanic(store, home);
  await syncSalt(store, home);
  const announced = async (): Promise<string> => (await getMeta(store, 'catalog digest')) ?? digest(EMPTY);
  const before = textOf(home.index);
  const text = digest(before) === (await announced()) ? before : ((await getMeta(store, 'catalog')) ?? EMPTY);
  const named = new Set([home.index, home.lease]);
  const { versions } = JSON.parse(text) as Catalog;
  for (const [anchor, entry] of versions.flatMap(({ chains }) => Object.entries(chains))) {
    const file = join(home.chains, chainFileName(entry));
    named.add(file);
    if (checked ? checked.get(file) === stampOf(file) : existsSync(file)) continue;
    const program = await programAt(store, entry.id, entry.revision);
    if (!program) continue;
    const chain = JSON.stringify({ ...CHAIN_FORMAT, id: entry.id, anchor, program });
    if (chain !== textOf(file)) writeAtomically(file, chain);
    checked?.set(file, stampOf(file));
  }
  if (text !== before) {
    // Another writer may have mirrored a newer one meanwhile.
    if (textOf(home.index) !== before) return mirror(store, home, options);
    writeAtomically(home.index, text);
  }
  const replaced = new Set(text === before || !keepReplacedMs ? [] : filesNamedIn(before));
  for (const name of readdirSync(home.chains)) {
    const file = join(home.chains, name);
    const changedAt = named.has(file) ? undefined : statSync(file, { throwIfNoEntry: false })?.mtimeMs;
    if (changedAt === undefined) continue;
    checked?.delete(file);
    // A replaced file's age is counted from when it was replaced. A draft may be another writer's, under way.
    if (replaced.has(name)) utimesSync(file, new Date(), new Date());
    else if (Date.now() - changedAt >= (name.endsWith('.tmp') ? SETTINGS.leaseMs : keepReplacedMs))
      rmSync(file, { force: true });
  }
}

export function renewLease(home: Home): void {
  writeAtomically(home.lease, JSON.stringify({ ...LEASE_FORMAT, until: Date.now() + SETTINGS.leaseMs }));
}
