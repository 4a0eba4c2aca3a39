// The rows in which a fleet's daemons describe themselves.
import { db } from './builder.js';
import type { Store } from './store.js';
import type { HostRow } from './tables.js';

export async function saveHost(store: Store, host: HostRow): Promise<void> {
  const { seen_at, config, embedder } = host;
  await db(store)
    .insertInto('hosts')
    .values(host)
    .onConflict((conflict) => conflict.columns(['name', 'home']).doUpdateSet({ seen_at, config, embedder }))
    .execute();
}

export function loadHosts(store: Store): Promise<HostRow[]> {
  return db(store).selectFrom('hosts').selectAll().orderBy('name').orderBy('home').execute();
}

export async function removeHost(store: Store, name: string, home: string): Promise<void> {
  await db(store).deleteFrom('hosts').where('name', '=', name).where('home', '=', home).execute();
}
