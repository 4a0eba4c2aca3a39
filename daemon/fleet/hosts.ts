// The daemons of a fleet, as each describes itself whenever its lease is due.
import { hostname } from 'node:os';
import type { EmbedderStatus } from '../../models/embedder/embedder.js';
import { readConfig } from '../../runtime/core/config.js';
import { canonical, digest } from '../../runtime/core/json.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import type { Home } from '../../runtime/shim/home.js';
import type { HostRow, Store } from '../store/tables.js';

export interface Host extends Omit<HostRow, 'seen_at'> {
  seenAt: number;
  /** Whether it was heard from within a lease. One that was not serves nothing. */
  up: boolean;
}

function configDigest(home: Home): string {
  try {
    const { version, modelDir, ...shared } = readConfig(home.config);
    return digest(canonical(shared), 8);
  } catch {
    return 'invalid';
  }
}

export async function noteHost(store: Store, home: Home, embedder: EmbedderStatus['state']): Promise<void> {
  const now = { seen_at: Date.now(), config: configDigest(home), embedder };
  await store
    .insertInto('hosts')
    .values({ name: hostname(), home: home.root, ...now })
    .onConflict((conflict) => conflict.columns(['name', 'home']).doUpdateSet(now))
    .execute();
}

export async function listHosts(store: Store): Promise<Host[]> {
  const rows = await store.selectFrom('hosts').selectAll().orderBy('name').orderBy('home').execute();
  return rows.map(({ seen_at, ...row }) => ({ ...row, seenAt: seen_at, up: Date.now() - seen_at < SETTINGS.leaseMs }));
}

export async function dropHost(store: Store, home: Home): Promise<void> {
  await store.deleteFrom('hosts').where('name', '=', hostname()).where('home', '=', home.root).execute();
}
