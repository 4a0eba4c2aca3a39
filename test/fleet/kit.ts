// Hosts of one fleet: each a home with its own daemon process, all on one database and one scripted model.
import type { Config } from '../../runtime/core/config.js';
import { type Rig, rigForTest } from '../e2e/kit.js';
import { newDatabase } from './postgres.mjs';

export async function fleetOf(
  size: number,
  config: Config,
  options: Parameters<typeof rigForTest>[1] = {},
): Promise<Rig[]> {
  const shared = { database: newDatabase(), ...options };
  const first = await rigForTest(config, shared);
  const others = Array.from({ length: size - 1 }, () => rigForTest(config, { ...shared, model: first.model }));
  return [first, ...(await Promise.all(others))];
}

/** Every host's steps are stored before any host learns from them. */
export async function syncAll(hosts: Rig[]): Promise<void> {
  for (const _ of ['store', 'learn']) await Promise.all(hosts.map((host) => host.sync()));
}
