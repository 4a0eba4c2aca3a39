// Finds out whether shims and the daemon can write to a home.
import { randomUUID } from 'node:crypto';
import { accessSync, constants, existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Home } from '../../runtime/shim/home.js';

/** Permissions alone would not show a full disk, so this writes a file and removes it. */
function tryWriting(folder: string): void {
  const probe = join(folder, `.doctor-${randomUUID()}.tmp`);
  try {
    writeFileSync(probe, 'probe', { flag: 'wx' });
  } finally {
    if (existsSync(probe)) rmSync(probe);
  }
}

/** Nothing is written outside a home, so the folder in which one would be made is judged by its permissions. */
function tryMaking(root: string): void {
  let parent = dirname(root);
  while (!existsSync(parent) && parent !== dirname(parent)) parent = dirname(parent);
  accessSync(parent, constants.W_OK);
}

/** Gives the first place that cannot be written, with the system's code for why. */
export function unwritablePart(home: Home): string | undefined {
  const attempts = new Map<string, (path: string) => void>([
    [home.root, existsSync(home.root) ? tryWriting : tryMaking],
  ]);
  for (const folder of [home.spool, home.chains, home.tally].filter(existsSync)) attempts.set(folder, tryWriting);
  if (existsSync(home.store)) attempts.set(home.store, (file) => accessSync(file, constants.W_OK));
  for (const [path, attempt] of attempts) {
    try {
      attempt(path);
    } catch (error) {
      return `${path} cannot be written (${(error as NodeJS.ErrnoException).code})`;
    }
  }
  return undefined;
}
