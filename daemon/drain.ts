// Has a command's home take in its spool, which one process at a time may do: whoever holds the home's lock.
import type { Environment } from '../runtime/core/environment.js';
import type { Home } from '../runtime/shim/home.js';
import { ask, NoDaemon } from '../runtime/shim/link.js';
import { ingest } from './ingest/ingest.js';
import { takeLock } from './lock.js';
import { syncSalt } from './publish/mirror.js';
import { openStore } from './store/open.js';

/** Each try waits for the lock, which a daemon holds for a while before it answers and after it has stopped. */
const MOST_TRIES = 60;

async function ingestHere(home: Home, environment: Environment, note: (error: Error) => void): Promise<void> {
  const store = await openStore(home, environment);
  try {
    await syncSalt(store, home);
    await ingest(store, home.spool, note);
  } finally {
    await store.destroy();
  }
}

/** It goes through the daemon if one runs. `note` gets what went wrong with single files. */
export async function drain(
  home: Home,
  environment: Environment,
  note: (error: Error) => void = () => {},
): Promise<void> {
  for (let tries = 1; ; tries += 1) {
    const failure = await ask(home, { op: 'ingest' }, environment.settings.leaseMs).catch((error: Error) => error);
    if (!(failure instanceof Error)) return;
    const release = takeLock(home.lock);
    if (release) return ingestHere(home, environment, note).finally(release);
    if (tries === MOST_TRIES || !(failure instanceof NoDaemon)) throw failure;
  }
}
