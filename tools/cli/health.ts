// The state of a home's parts: its config, spool, daemon and panic switch.
import { join } from 'node:path';
import { type Host, listHosts } from '../../daemon/fleet/hosts.js';
import { offsetsOf } from '../../daemon/ingest/ingest.js';
import { bytesAfter, segmentsIn } from '../../daemon/ingest/segments.js';
import { storedPanic } from '../../daemon/steer.js';
import { storeName } from '../../daemon/store/open.js';
import type { EventRow, Store } from '../../daemon/store/tables.js';
import { getMeta } from '../../daemon/store/write.js';
import type { EmbedderStatus } from '../../models/embedder/embedder.js';
import { type Config, readConfig } from '../../runtime/core/config.js';
import type { Home } from '../../runtime/shim/home.js';
import { type Panic, readPanic } from '../../runtime/shim/panic.js';
import { statusOf } from './daemon.js';
import { CommandError, commandFor } from './terminal.js';

export interface Health {
  home: string;
  panic: Pick<Panic, 'at' | 'actor'> | null;
  /** Agents that look the same but learn apart, since each credential is a scope. */
  splitByKey: { agent: string; scopes: number }[];
  /** Steps that are not counted: still in the spool, or lost. */
  spooled: number;
  dropped: number;
  unreadableLines: number;
  daemonRunning: boolean;
  embedder: EmbedderStatus | null;
  configProblem: string | null;
  /** In a fleet: its database, and the daemons that were heard from in the last hour. */
  fleet: { database: string; hosts: Host[] } | null;
}

/** So many keys for one agent are more likely a token that rotates than so many tenants. */
const MANY_KEYS = 3;

/** The defaults stand in for a config that is invalid. */
export function configOf(home: Home): { config: Config; configProblem: string | null } {
  try {
    return { config: readConfig(home.config), configProblem: null };
  } catch (error) {
    return { config: {}, configProblem: (error as Error).message };
  }
}

export function validConfig(home: Home, ...command: string[]): Config {
  const { config, configProblem } = configOf(home);
  if (!configProblem) return config;
  throw new CommandError(configProblem, [
    `Nothing was changed. Fix the file, then run ${commandFor(home, ...command)} again.`,
  ]);
}

/** The whole lines of one type that wait in the spool. They are found without parsing, since there may be many. */
export function* spooledLines(home: Home, offsets: Map<string, number> | undefined, type: string): Generator<Buffer> {
  const mark = Buffer.from(`{"type":"${type}"`);
  for (const name of segmentsIn(home.spool)) {
    let bytes: Buffer;
    try {
      bytes = bytesAfter(join(home.spool, name), offsets?.get(name) ?? 0);
    } catch {
      // The daemon deletes a file once it has taken it in.
      continue;
    }
    for (let start = 0, end = bytes.indexOf(10); end >= 0; start = end + 1, end = bytes.indexOf(10, start)) {
      if (mark.equals(bytes.subarray(start, start + mark.length))) yield bytes.subarray(start, end);
    }
  }
}

export async function readStoredHealth(store: Store, home: Home) {
  return {
    splitByKey: await store
      .selectFrom('versions')
      .where('scope', 'like', 'key-%')
      .where('imported', '=', 0)
      .groupBy('setup')
      .select(({ fn }) => [fn.min('agent').as('agent'), fn.count<number>('scope').distinct().as('scopes')])
      .having(({ fn }) => fn.count('scope').distinct(), '>=', MANY_KEYS)
      .execute(),
    losses: await store.selectFrom('events').where('kind', 'in', ['dropped', 'unreadable-spool']).selectAll().execute(),
    offsets: await offsetsOf(store, segmentsIn(home.spool)),
    embedder: await getMeta(store, 'embedder'),
    panic: await storedPanic(store),
    hosts: await listHosts(store),
  };
}

export type StoredHealth = Awaited<ReturnType<typeof readStoredHealth>>;

export async function healthOf(home: Home, stored: StoredHealth | undefined): Promise<Health> {
  const daemon = await statusOf(home).catch(() => undefined);
  const lost = (wanted: EventRow['kind']): number =>
    (stored?.losses ?? []).reduce(
      (sum, { kind, detail }) => sum + (kind === wanted ? Number.parseInt(detail, 10) : 0),
      0,
    );
  const [panic] = [readPanic(home.panic), stored?.panic].flatMap((one) => one ?? []).sort((a, b) => b.at - a.at);
  let spooled = 0;
  for (const _ of spooledLines(home, stored?.offsets, 'step')) spooled += 1;
  return {
    home: home.root,
    panic: panic?.on ? { at: Math.min(panic.at, Date.now()), actor: panic.actor } : null,
    splitByKey: stored?.splitByKey ?? [],
    spooled,
    dropped: lost('dropped'),
    unreadableLines: lost('unreadable-spool'),
    daemonRunning: daemon !== undefined,
    embedder: daemon?.embedder ?? JSON.parse(stored?.embedder ?? 'null'),
    configProblem: configOf(home).configProblem,
    fleet: stored && home.database ? { database: storeName(home), hosts: stored.hosts } : null,
  };
}
