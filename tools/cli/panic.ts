// `wellworn panic` and `wellworn resume`
import { existsSync } from 'node:fs';
import { type Home, writeAtomically } from '../../runtime/shim/home.js';
import { ACTOR, PANIC_FORMAT, readPanic } from '../../runtime/shim/panic.js';
import { CommandError, commandFor, type ReportOptions, report, warn } from './terminal.js';

/** The file comes first, and the store's code is loaded only then: nothing that is slow or broken may be in its way. */
export async function setPanic(home: Home, on: boolean, options: ReportOptions): Promise<void> {
  const [command, here] = [on ? 'panic' : 'resume', existsSync(home.root)];
  if (!here && !home.database) {
    throw new CommandError(`There is no home at ${home.root}, so nothing was ${on ? 'stopped' : 'resumed'}.`, [
      `Run \`wellworn ${command} --home FOLDER\` with the home that your agents use.`,
    ]);
  }
  let before = readPanic(home.panic);
  const at = Math.max(Date.now(), before && before.at < Infinity ? before.at + 1 : 0);
  const panic = { ...PANIC_FORMAT, on, at, actor: ACTOR };
  if (here) writeAtomically(home.panic, JSON.stringify(panic));
  try {
    const [{ withStore }, steer] = await Promise.all([import('./read-store.js'), import('../../daemon/steer.js')]);
    await withStore(home, async (store) => {
      const stored = await steer.storedPanic(store);
      if (stored && stored.at !== at && stored.at > (before?.at ?? 0)) before = stored;
      await steer.storePanic(store, panic);
      if (here) await steer.syncPanic(store, home);
    });
  } catch (error) {
    const { message } = error as Error;
    if (!home.database) warn(`warning: it holds, but is not in the ledger yet: ${message}`);
    else {
      throw new CommandError(`${here ? 'It holds on this host, but the' : 'The'} fleet was not told: ${message}`, [
        `Hosts that cannot reach the database stop serving within a minute. Run ${commandFor(home, command)} again.`,
      ]);
    }
  }
  report({ home: home.root, panic: on, changed: on !== (before?.on ?? false) }, options, ({ changed }) =>
    on
      ? [
          `Nothing is served ${home.database ? 'by any host of the fleet' : `from ${home.root}`} now. Every step goes to the model.`,
          `Run ${commandFor(home, 'resume')} to undo it.`,
        ]
      : [changed ? 'Promoted chains are served again.' : 'Serving was not stopped.'],
  );
}
