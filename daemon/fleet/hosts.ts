// The daemons of a fleet, as each describes itself whenever its lease is due.
import { hostname } from 'node:os';
import type { EmbedderStatus } from '../../models/embedder/embedder.js';
import { canonical } from '../../runtime/core/json.js';
import type { Home } from '../../runtime/shim/home.js';
import { configInForce } from '../../runtime/shim/permissions.js';
import { nativeDigest } from '../../runtime/shim/system.js';
import { loadHosts, removeHost, saveHost } from '../store/hosts.js';
import type { Store } from '../store/store.js';
import type { HostRow } from '../store/tables.js';

export interface Host extends Omit<HostRow, 'seen_at'> {
  seenAt: number;
  /** Whether it was heard from within a lease. A host that was not serves nothing. */
  up: boolean;
}

function configDigest(home: Home): string {
  try {
    const { version, modelDir, ...shared } = configInForce(home);
    return nativeDigest(canonical(shared), 8);
  } catch {
    return 'invalid';
  }
}

export function noteHost(store: Store, home: Home, embedder: EmbedderStatus['state']): Promise<void> {
  const seen_at = store.environment.now();
  return saveHost(store, { name: hostname(), home: home.root, seen_at, config: configDigest(home), embedder });
}

export async function listHosts(store: Store): Promise<Host[]> {
  const { now, settings } = store.environment;
  const rows = await loadHosts(store);
  return rows.map(({ seen_at, ...row }) => ({ ...row, seenAt: seen_at, up: now() - seen_at < settings.leaseMs }));
}

export function dropHost(store: Store, home: Home): Promise<void> {
  return removeHost(store, hostname(), home.root);
}
