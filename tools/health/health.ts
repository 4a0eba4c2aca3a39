// The state of a home's parts: its config, spool, daemon and panic switch.

import { existsSync } from 'node:fs';
import { type Host, listHosts } from '../../daemon/fleet/hosts.js';
import { storedPanic } from '../../daemon/publish/panic.js';
import type { DaemonStatus } from '../../daemon/status.js';
import { hasHadStore } from '../../daemon/store/loss.js';
import { getMeta } from '../../daemon/store/meta.js';
import { offsetsOf } from '../../daemon/store/offsets.js';
import { hasStore, movedFile, storeName } from '../../daemon/store/open.js';
import { eventDetails, lastEventAt } from '../../daemon/store/reports/events.js';
import { offeredTools } from '../../daemon/store/reports/versions.js';
import type { Store } from '../../daemon/store/store.js';
import type { EmbedderStatus } from '../../models/embedder/embedder.js';
import type { Home } from '../../runtime/shim/home.js';
import { type Panic, readPanic } from '../../runtime/shim/panic.js';
import type { Figures } from '../ledger/stats.js';
import { configOf } from './config.js';
import { type SettingProblem, settingProblems } from './settings.js';
import { type SplitAgent, splitAgents } from './split-scopes.js';
import { spooledLines, spoolFiles, tornInSpool } from './spool.js';

export interface Health {
  home: string;
  panic: Pick<Panic, 'at' | 'actor'> | null;
  /** Agents that look the same but learn apart, since each credential is a scope. */
  splitByKey: SplitAgent[];
  /** Steps that are not counted: still in the spool, or lost. */
  spooled: number;
  dropped: number;
  unreadableLines: number;
  /** Set if the home has lost a store. `begunAgainAt` is null until a daemon has made a new one. */
  storeLost: { begunAgainAt: number | null } | null;
  daemonRunning: boolean;
  embedder: EmbedderStatus | null;
  configProblem: string | null;
  settingProblems: SettingProblem[];
  /** In a fleet: its database, and the daemons that were heard from in the last hour. */
  fleet: { database: string; hosts: Host[] } | null;
}

/** The detail of each such event starts with the number of steps or lines that were lost. */
async function countLost(store: Store, kind: 'dropped' | 'unreadable-spool'): Promise<number> {
  return (await eventDetails(store, kind)).reduce((sum, detail) => sum + Number.parseInt(detail, 10), 0);
}

export async function readStoredHealth(store: Store, home: Home) {
  return {
    splitByKey: await splitAgents(store),
    dropped: await countLost(store, 'dropped'),
    unreadableLines: await countLost(store, 'unreadable-spool'),
    offered: await offeredTools(store),
    begunAgainAt: await lastEventAt(store, 'store-lost'),
    offsets: await offsetsOf(store, spoolFiles(home)),
    embedder: await getMeta(store, 'embedder'),
    panic: await storedPanic(store),
    hosts: await listHosts(store),
  };
}

export type StoredHealth = Awaited<ReturnType<typeof readStoredHealth>>;

export function healthOf(
  home: Home,
  stored: StoredHealth | undefined,
  daemon: DaemonStatus | undefined,
  now: number,
): Health {
  // Of the switch in the home and the one in the store, the one that was set last holds.
  const [panic] = [readPanic(home.panic), stored?.panic]
    .flatMap((setting) => setting ?? [])
    .sort((a, b) => b.at - a.at);
  const { config, configProblem } = configOf(home);
  let spooled = 0;
  for (const _ of spooledLines(home, stored?.offsets, 'step')) spooled += 1;
  const torn = tornInSpool(home, stored?.offsets);
  const begunAgainAt = stored?.begunAgainAt ?? null;
  const isStoreMissing = hasHadStore(home) && !hasStore(home) && !existsSync(movedFile(home));
  return {
    home: home.root,
    panic: panic?.on ? { at: Math.min(panic.at, now), actor: panic.actor } : null,
    splitByKey: stored?.splitByKey ?? [],
    spooled,
    dropped: (stored?.dropped ?? 0) + torn.steps,
    unreadableLines: (stored?.unreadableLines ?? 0) + torn.lines,
    storeLost: isStoreMissing || begunAgainAt !== null ? { begunAgainAt } : null,
    daemonRunning: daemon !== undefined,
    embedder: daemon?.embedder ?? JSON.parse(stored?.embedder ?? 'null'),
    configProblem,
    settingProblems: settingProblems(config, stored?.offered ?? new Map()),
    fleet: stored && home.database ? { database: storeName(home), hosts: stored.hosts } : null,
  };
}

export interface Stats extends Figures, Health {
  period: { from: number | null; to: number | null };
}
