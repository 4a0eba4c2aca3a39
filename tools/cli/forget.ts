// `wellworn forget`
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { forget as forgetIn, type Subject, scrub } from '../../daemon/forget.js';
import { drain } from '../../daemon/ingest/drain.js';
import { offsetsOf } from '../../daemon/ingest/ingest.js';
import { blank, segmentsIn } from '../../daemon/ingest/segments.js';
import { mirror } from '../../daemon/mirror.js';
import { movedFile } from '../../daemon/store/open.js';
import type { Store } from '../../daemon/store/tables.js';
import { indexable } from '../../daemon/store/write.js';
import type { Home } from '../../runtime/shim/home.js';
import { count } from '../wording.js';
import { checkSameStore, withStore } from './read-store.js';
import { CommandError, commandFor, type ReportOptions, report, warn } from './terminal.js';

/** The spool keeps what has been read for a few minutes, and the chain folder its replaced files for some seconds. */
async function clearCopies(store: Store, home: Home): Promise<void> {
  await mirror(store, home, { keepReplacedMs: 0 });
  for (const [file, bytes] of await offsetsOf(store, segmentsIn(home.spool))) {
    try {
      blank(join(home.spool, file), bytes);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
  }
}

export async function forget(home: Home, options: ReportOptions & Subject): Promise<void> {
  const { run, scope } = options;
  if ((run ?? scope) === undefined || run === '' || scope === '') {
    throw new CommandError('Name what to forget, with --run or --scope.', [
      `Run ${commandFor(home, 'log', '--json')} to see both for each step.`,
    ]);
  }
  await checkSameStore(home);
  if (segmentsIn(home.spool).length) await drain(home);
  const done = await withStore(home, async (store) => {
    const forgotten = await forgetIn(store, { run: run && indexable(run), scope: scope && indexable(scope) });
    // Also when nothing was found, so that a second try finishes one that was interrupted.
    if (existsSync(home.root)) await clearCopies(store, home);
    if (!(await scrub(store)) && !home.database)
      warn('warning: the store was in use, so its log may still hold the removed bytes. Run this again later.');
    return forgotten;
  });
  const what = [run && `the run ${run}`, scope && `the scope ${scope}`].filter(Boolean).join(' in ');
  if (!done?.steps && !done?.chains.length) {
    throw new CommandError(`No step of ${what} is stored.`, [
      `Run ${commandFor(home, 'log', '--json')} to see the run and scope of each step.`,
    ]);
  }
  if (existsSync(movedFile(home))) warn(`warning: ${movedFile(home)} may still hold it. Delete that file.`);
  report({ run: run ?? null, scope: scope ?? null, ...done }, options, ({ steps, chains }) => [
    `Forgot ${count(steps, 'step')} of ${what}, and the programs of ${count(chains.length, 'chain')}.`,
    ...(run && chains.length
      ? ['They are learned again from the other runs. Until then their steps go to the model.']
      : []),
  ]);
}
