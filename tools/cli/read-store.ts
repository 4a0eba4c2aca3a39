// How a command gets at the store: up to date if a daemon runs, as it was left if none does.
import { existsSync } from 'node:fs';
import { mirror } from '../../daemon/mirror.js';
import { announce } from '../../daemon/publish.js';
import type { DaemonStatus } from '../../daemon/status.js';
import { hasStore, openStore } from '../../daemon/store/open.js';
import type { Store } from '../../daemon/store/tables.js';
import { reading, writing } from '../../daemon/store/write.js';
import { type Home, prepareHome } from '../../runtime/shim/home.js';
import { ask } from '../../runtime/shim/link.js';
import { CommandError, commandFor } from './terminal.js';

const INGEST_WITHIN_MS = 10_000;
const STATUS_WITHIN_MS = 500;

/** A command must not show one store, or copy it into the home, while the daemon works with another. */
export async function checkSameStore(home: Home): Promise<void> {
  const daemon = await ask<DaemonStatus>(home, { op: 'status' }, STATUS_WITHIN_MS).catch(() => undefined);
  if (!daemon || Boolean(daemon.database) === Boolean(home.database)) return;
  throw new CommandError(
    `The daemon in ${home.root} uses ${daemon.database ?? home.store}, but WELLWORN_DATABASE_URL is ${home.database ? '' : 'not '}set here.`,
    [daemon.database ? 'Set it as it is set for the agent.' : `Unset it, or run ${commandFor(home, 'move')}.`],
  );
}

/** Gives nothing, and creates nothing, if the home has no store. */
export async function withStore<T>(home: Home, use: (store: Store) => Promise<T>): Promise<T | undefined> {
  await checkSameStore(home);
  if (!hasStore(home)) return undefined;
  const store = await openStore(home).catch((error: Error) => {
    throw new CommandError(error.message, [
      home.database
        ? 'See docs/fleet.md for what a fleet needs.'
        : `To learn afresh, run ${commandFor(home, 'daemon', 'stop')}, move that file away, and run ${commandFor(home, 'daemon', 'start')}.`,
    ]);
  });
  return use(store).finally(() => store.destroy());
}

/** An absent or busy daemon must not keep a command from its work. */
export async function catchUp(home: Home): Promise<void> {
  await ask(home, { op: 'ingest' }, INGEST_WITHIN_MS).catch(() => {});
}

/** One transaction, so that the figures agree with each other while the daemon writes. */
export async function readStore<T>(home: Home, read: (store: Store) => Promise<T>): Promise<T | undefined> {
  await catchUp(home);
  return withStore(home, (store) => reading(store, read));
}

/** The change has reached this home's shims when it ends, with or without a daemon. */
export function changeStore<T>(home: Home, change: (store: Store) => Promise<T>): Promise<T | undefined> {
  return withStore(home, async (store) => {
    const result = await writing(store, async (inside) => {
      const changed = await change(inside);
      await announce(inside);
      return changed;
    });
    // A fleet can be steered from a machine that is none of its hosts.
    if (!existsSync(home.root)) return result;
    prepareHome(home);
    await mirror(store, home);
    return result;
  });
}
