// Sets the panic switch, in the home and in the store.

import { existsSync } from 'node:fs';
import { writeAtomically } from '../../../runtime/shim/home.js';
import { PANIC_FORMAT, readPanic } from '../../../runtime/shim/panic.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';

/** The file comes first, and the store's code is loaded only then: nothing that is slow or broken may be in its way. */
export async function setPanic(cli: Invocation, on: boolean, options: ReportOptions): Promise<void> {
  const command = on ? 'panic' : 'resume';
  const here = existsSync(cli.home.root);
  if (!here && !cli.home.database) {
    throw new CommandError(`There is no home at ${cli.home.root}, so nothing was ${on ? 'stopped' : 'resumed'}.`, [
      `Run \`wellworn ${command} --home FOLDER\` with the home that your agents use.`,
    ]);
  }
  let before = readPanic(cli.home.panic);
  const at = Math.max(cli.now(), before && before.at < Infinity ? before.at + 1 : 0);
  const panic = { ...PANIC_FORMAT, on, at, actor: cli.actor };
  if (here) writeAtomically(cli.home.panic, JSON.stringify(panic));
  try {
    const { withStore } = await import('../access/store.js');
    const { storedPanic, storePanic, syncPanic } = await import('../../../daemon/publish/panic.js');
    await withStore(cli, async (store) => {
      const stored = await storedPanic(store);
      if (stored && stored.at !== at && stored.at > (before?.at ?? 0)) before = stored;
      await storePanic(store, panic);
      if (here) await syncPanic(store, cli.home);
    });
  } catch (error) {
    const { message } = error as Error;
    if (!cli.home.database) cli.warn(`warning: it holds, but is not in the ledger yet: ${message}`);
    else {
      throw new CommandError(`${here ? 'It holds on this host, but the' : 'The'} fleet was not told: ${message}`, [
        `Hosts that cannot reach the database stop serving within a minute. Run ${cli.suggest(command)} again.`,
      ]);
    }
  }
  cli.report({ home: cli.home.root, panic: on, changed: on !== (before?.on ?? false) }, options, ({ changed }) =>
    on
      ? [
          `Nothing is served ${cli.home.database ? 'by any host of the fleet' : `from ${cli.home.root}`} now. Every step goes to the model.`,
          `Run ${cli.suggest('resume')} to undo it.`,
        ]
      : [changed ? 'Promoted chains are served again.' : 'Serving was not stopped.'],
  );
}
