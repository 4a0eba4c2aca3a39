// How a command gets at the store: up to date if a daemon runs, as it was left if none does.
import { existsSync } from 'node:fs';
import { type Home, prepareHome } from '../../runtime/home/home.js';
import { ask } from '../../runtime/home/link.js';
import { announce, mirror } from '../publish.js';
import { openStore } from '../store/open.js';
import type { Store } from '../store/tables.js';
import { writing } from '../store/write.js';
import { CommandError, commandFor } from './terminal.js';

const INGEST_WITHIN_MS = 10_000;

/** Gives nothing, and creates nothing, if the home has no store. */
export async function withStore<T>(home: Home, use: (store: Store) => Promise<T>): Promise<T | undefined> {
  if (!existsSync(home.store)) return undefined;
  const store = await openStore(home.store).catch((error: Error) => {
    throw new CommandError(error.message, [
      `To learn afresh, run ${commandFor(home, 'daemon', 'stop')}, move that file away, and run ${commandFor(home, 'daemon', 'start')}.`,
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
  return withStore(home, (store) => store.transaction().execute(read));
}

/** The change has reached this home's shims when it ends, with or without a daemon. */
export function changeStore<T>(home: Home, change: (store: Store) => Promise<T>): Promise<T | undefined> {
  return withStore(home, async (store) => {
    const result = await writing(store, async (inside) => {
      const changed = await change(inside);
      await announce(inside);
      return changed;
    });
    prepareHome(home);
    await mirror(store, home);
    return result;
  });
}
