// Brings imported steps into the store, which has one writer: whoever holds the home's lock. They go through the spool
// in small files, each taken in before the next is written, so they neither meet its cap nor use up the shims' room.
import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { type Home, prepareHome, writeAtomically } from '../../runtime/home/home.js';
import { ask } from '../../runtime/home/link.js';
import { SPOOL_HEADER } from '../../runtime/home/records.js';
import { SETTINGS } from '../../runtime/settings.js';
import { ingest } from '../ingest/ingest.js';
import { takeLock } from '../lock.js';
import { openStore } from '../store/open.js';
import { inBatches } from '../store/write.js';
import type { Imported } from './records.js';

/** Each try waits for the lock, which a daemon holds for a while before it answers and after it has stopped. */
const MOST_TRIES = 60;

async function takeIn(home: Home, file: string): Promise<void> {
  let problem = 'the daemon could not store them';
  const note = ({ message }: Error): void => {
    problem = message;
  };
  for (let tries = 0; tries < MOST_TRIES; tries += 1) {
    const answered = await ask(home, { op: 'ingest' }, SETTINGS.leaseMs).then(() => true, note);
    if (answered) break;
    const release = takeLock(home.lock);
    if (!release) continue;
    try {
      const store = await openStore(home.store);
      await ingest(store, home.spool, note).finally(() => store.destroy());
      break;
    } finally {
      release();
    }
  }
  if (existsSync(file)) throw new Error(problem);
}

export async function deliver(home: Home, steps: Imported[]): Promise<void> {
  for (const batch of inBatches(steps)) {
    prepareHome(home);
    const shared = [...new Set(batch.map(({ content }) => content))].flat();
    const content = new Map(shared.map((record) => [record.hash, record]));
    const lines = [SPOOL_HEADER, ...content.values(), ...batch.map(({ record }) => record)];
    // A file that is this old, by name and by date, is deleted as soon as it has been read.
    const file = join(home.spool, `0-${randomBytes(6).toString('hex')}.jsonl`);
    writeAtomically(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
    utimesSync(file, 0, 0);
    await takeIn(home, file).finally(() => rmSync(file, { force: true }));
  }
}
