// `wellworn move`
import { existsSync, renameSync } from 'node:fs';
import { copyStore, NotEmpty } from '../../daemon/fleet/copy.js';
import { loadPgBoss } from '../../daemon/fleet/jobs.js';
import { ingest } from '../../daemon/ingest/ingest.js';
import { takeLock } from '../../daemon/lock.js';
import { syncSalt } from '../../daemon/mirror.js';
import { syncPanic } from '../../daemon/steer.js';
import { movedFile, openStore, storeName } from '../../daemon/store/open.js';
import type { Store } from '../../daemon/store/tables.js';
import { writing } from '../../daemon/store/write.js';
import type { Home } from '../../runtime/shim/home.js';
import { ask } from '../../runtime/shim/link.js';
import { count } from '../wording.js';
import { CommandError, commandFor, type ReportOptions, report, warn } from './terminal.js';

const MOST_TRIES = 30;
const ANSWER_WITHIN_MS = 1000;

/** A shim may start the next daemon as soon as one has stopped. */
async function takeOver(home: Home): Promise<() => void> {
  for (let tries = 0; tries < MOST_TRIES; tries += 1) {
    await ask(home, { op: 'stop' }, ANSWER_WITHIN_MS).catch(() => {});
    const release = takeLock(home.lock);
    if (release) return release;
  }
  throw new CommandError('The daemon did not stop, so nothing was moved.', [`See ${home.log}.`]);
}

async function moveInto(target: Store, home: Home): Promise<Record<string, number>> {
  const source = await openStore({ ...home, database: undefined });
  try {
    await syncSalt(source, home);
    await syncPanic(source, home);
    await ingest(source, home.spool, ({ message }) => warn(`warning: ${message}`));
    // As a writer, so that no command changes it half way.
    return await writing(source, (inside) => copyStore(inside, target));
  } finally {
    await source.destroy();
  }
}

export async function move(home: Home, options: ReportOptions): Promise<void> {
  if (!home.database) {
    throw new CommandError('There is no database to move the home into.', [
      `Set WELLWORN_DATABASE_URL, and run ${commandFor(home, 'move')} again.`,
    ]);
  }
  const [database, kept] = [storeName(home), movedFile(home)];
  if (!existsSync(home.store)) {
    const advice = existsSync(kept) ? `It was moved already, and kept as ${kept}.` : 'Name the home with --home.';
    throw new CommandError(`There is no SQLite store in ${home.root}.`, [advice]);
  }
  await loadPgBoss();
  const target = await openStore(home);
  try {
    const release = await takeOver(home);
    const rows = await moveInto(target, home)
      .then((moved) => {
        renameSync(home.store, kept);
        return moved;
      })
      .finally(release);
    report({ home: home.root, database, rows, kept }, options, () => [
      `Moved ${count(rows.steps ?? 0, 'step')} and ${count(rows.chains ?? 0, 'chain')}, with all that belongs to them, into ${database}.`,
      `Restart the agents with WELLWORN_DATABASE_URL set. Until then their steps wait in the spool.`,
      `The old store is kept as ${kept}. Delete it when you no longer need a way back.`,
    ]);
  } catch (error) {
    if (!(error instanceof NotEmpty)) throw error;
    throw new CommandError(`${database} holds steps already, so nothing was moved.`, [
      'Stores cannot be merged. Move the home that has learned most into an empty database, before other hosts join.',
    ]);
  } finally {
    await target.destroy();
  }
}
