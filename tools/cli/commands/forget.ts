// `wellworn forget`

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { drain } from '../../../daemon/drain.js';
import { forget as forgetIn } from '../../../daemon/forget.js';
import { blank, segmentsIn } from '../../../daemon/ingest/segments.js';
import { mirror } from '../../../daemon/publish/mirror.js';
import type { Subject } from '../../../daemon/store/erase.js';
import { scrub } from '../../../daemon/store/erase.js';
import { indexable } from '../../../daemon/store/limits.js';
import { offsetsOf } from '../../../daemon/store/offsets.js';
import { movedFile } from '../../../daemon/store/open.js';
import type { Store } from '../../../daemon/store/store.js';
import { count } from '../../text/numbers.js';
import { checkSameStore, withStore } from '../access/store.js';
import { addReport } from '../invocation/define.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';

/** The spool keeps what has been read for a few minutes, and the chain folder its replaced files for some seconds. */
async function clearCopies(store: Store, cli: Invocation): Promise<void> {
  await mirror(store, cli.home, { keepReplacedMs: 0 });
  for (const [file, bytes] of await offsetsOf(store, segmentsIn(cli.home.spool))) {
    try {
      blank(join(cli.home.spool, file), bytes);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
  }
}

async function forget(cli: Invocation, options: ReportOptions & Subject): Promise<void> {
  const { run, scope } = options;
  if ((run ?? scope) === undefined || run === '' || scope === '') {
    throw new CommandError('Name what to forget, with --run or --scope.', [
      `Run ${cli.suggest('log', '--json')} to see both for each step.`,
    ]);
  }
  await checkSameStore(cli);
  if (segmentsIn(cli.home.spool).length) await drain(cli.home, cli.io.environment);
  const done = await withStore(cli, async (store) => {
    const forgotten = await forgetIn(
      store,
      { run: run && indexable(run), scope: scope && indexable(scope) },
      cli.actor,
    );
    // Also when nothing was found, so that a second try finishes one that was interrupted.
    if (existsSync(cli.home.root)) await clearCopies(store, cli);
    if (!(await scrub(store)) && !cli.home.database)
      cli.warn('warning: the store was in use, so its log may still hold the removed bytes. Run this again later.');
    return forgotten;
  });
  const what = [run && `the run ${run}`, scope && `the scope ${scope}`].filter(Boolean).join(' in ');
  if (!done?.steps && !done?.chains.length) {
    throw new CommandError(`No step of ${what} is stored.`, [
      `Run ${cli.suggest('log', '--json')} to see the run and scope of each step.`,
    ]);
  }
  if (existsSync(movedFile(cli.home))) cli.warn(`warning: ${movedFile(cli.home)} may still hold it. Delete that file.`);
  cli.report({ run: run ?? null, scope: scope ?? null, ...done }, options, ({ steps, chains }) => [
    `Forgot ${count(steps, 'step')} of ${what}, and the programs of ${count(chains.length, 'chain')}.`,
    ...(run && chains.length
      ? ['They are learned again from the other runs. Until then their steps go to the model.']
      : []),
  ]);
}

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'forget',
    description: 'remove a run or a scope, and what was learned from it',
    example: 'forget --run ticket-4711',
  })
    .option('--run <name>', 'this run')
    .option('--scope <name>', 'this scope; with --run, only that run in it')
    .action((options) => forget(cli, options));
}
