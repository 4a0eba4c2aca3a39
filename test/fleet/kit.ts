// Hosts of one fleet: each is a home with its own daemon, and all are on one database and one scripted model.
import type { Config } from '../../runtime/core/config.js';
import { type Rig, type RigOptions, rigForTest } from '../e2e/kit.js';
import { newDatabase } from './postgres.mjs';

export async function fleetOf(size: number, config: Config, options: RigOptions = {}): Promise<Rig[]> {
  const shared = { database: newDatabase(), ...options };
  const first = await rigForTest(config, shared);
  const others = Array.from({ length: size - 1 }, () => rigForTest(config, { ...shared, model: first.model }));
  return [first, ...(await Promise.all(others))];
}

/** Every host's steps are stored before any host learns from them. */
export async function syncAll(hosts: Rig[]): Promise<void> {
  await Promise.all(hosts.map((host) => host.shim.flush()));
  // A command has its daemon take in the spool.
  await Promise.all(hosts.map((host) => host.cli('chains')));
  await Promise.all(hosts.map((host) => host.sync()));
  // A host that ended its part early has not seen the others' compiles.
  await Promise.all(hosts.map((host) => host.sync()));
}
