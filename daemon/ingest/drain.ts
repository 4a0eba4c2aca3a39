// Has a command's home take in its spool, which one process at a time may do: whoever holds the home's lock.

import { SETTINGS } from '../../runtime/core/settings.js';
import type { Home } from '../../runtime/shim/home.js';
import { ask, NoDaemon } from '../../runtime/shim/link.js';
import { takeLock } from '../lock.js';
import { syncSalt } from '../mirror.js';
import { openStore } from '../store/open.js';
import { ingest } from './ingest.js';

/** Each try waits for the lock, which a daemon holds for a while before it answers and after it has stopped. */
const MOST_TRIES = 60;

/** Through the daemon if one runs. `note` gets what went wrong with single files. */
export async function drain(home: Home, note: (error: Error) => void = () => {}): Promise<void> {
  for (let tries = 1; ; tries += 1) {
    const failure = await ask(home, { op: 'ingest' }, SETTINGS.leaseMs).catch((error: Error) => error);
    if (!(failure instanceof Error)) return;
    const release = takeLock(home.lock);
    if (!release && (tries === MOST_TRIES || !(failure instanceof NoDaemon))) throw failure;
    if (!release) continue;
    try {
      const store = await openStore(home);
      await syncSalt(store, home)
        .then(() => ingest(store, home.spool, note))
        .finally(() => store.destroy());
      return;
    } finally {
      release();
    }
  }
}
