// `wellworn panic` and `wellworn resume`
import { existsSync } from 'node:fs';
import { type Home, writeAtomically } from '../../runtime/home/home.js';
import { ACTOR, PANIC_FORMAT, readPanic } from '../../runtime/home/panic.js';
import { CommandError, commandFor, type ReportOptions, report, warn } from './terminal.js';

/** The file comes first, and the store's code is loaded only then: nothing that is slow or broken may be in its way. */
export async function setPanic(home: Home, on: boolean, options: ReportOptions): Promise<void> {
  if (!existsSync(home.root)) {
    throw new CommandError(`There is no home at ${home.root}, so nothing was ${on ? 'stopped' : 'resumed'}.`, [
      `Run \`wellworn ${on ? 'panic' : 'resume'} --home FOLDER\` with the home that your agents use.`,
    ]);
  }
  const before = readPanic(home.panic);
  const at = Math.max(Date.now(), before && before.at < Infinity ? before.at + 1 : 0);
  const panic = { ...PANIC_FORMAT, on, at, actor: ACTOR };
  writeAtomically(home.panic, JSON.stringify(panic));
  try {
    const [{ changeStore }, { storePanic }] = await Promise.all([import('./read-store.js'), import('../steer.js')]);
    await changeStore(home, (store) => storePanic(store, panic));
  } catch (error) {
    warn(`warning: it holds, but is not in the ledger yet: ${(error as Error).message}`);
  }
  report({ home: home.root, panic: on, changed: on !== (before?.on ?? false) }, options, ({ changed }) =>
    on
      ? [
          `Nothing is served from ${home.root} now. Every step goes to the model.`,
          `Run ${commandFor(home, 'resume')} to undo it.`,
        ]
      : [changed ? 'Promoted chains are served again.' : 'Serving was not stopped.'],
  );
}
