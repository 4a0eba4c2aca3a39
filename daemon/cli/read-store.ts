// How a command reads the store: up to date if a daemon runs, as it was left if none does.
import { existsSync } from 'node:fs';
import type { Home } from '../../runtime/home/home.js';
import { ask } from '../../runtime/home/link.js';
import { openStore } from '../store/open.js';
import type { Store } from '../store/tables.js';
import { CommandError, commandFor } from './terminal.js';

const INGEST_WITHIN_MS = 10_000;

/** Gives nothing, and creates nothing, if the home has no store. */
export async function readStore<T>(home: Home, read: (store: Store) => Promise<T>): Promise<T | undefined> {
  // An absent or busy daemon must not keep a report from being made.
  await ask(home, { op: 'ingest' }, INGEST_WITHIN_MS).catch(() => {});
  if (!existsSync(home.store)) return undefined;
  const store = await openStore(home.store).catch((error: Error) => {
    throw new CommandError(error.message, [
      `To learn afresh, run ${commandFor(home, 'daemon', 'stop')}, move that file away, and run ${commandFor(home, 'daemon', 'start')}.`,
    ]);
  });
  try {
    // One transaction, so that the figures agree with each other while the daemon writes.
    return await store.transaction().execute(read);
  } finally {
    await store.destroy();
  }
}
