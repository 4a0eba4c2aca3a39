// Keeps a daemon that a shim began to start before `wellworn daemon stop` from coming up after it.
//
// The command leaves a new mark and then looks for a daemon. A shim passes the mark that it saw to the daemon that it
// starts, which listens and then looks at the mark. So at least one of the two sees the other.
import { randomUUID } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Home, prepareHome, writeAtomically } from './home.js';

const VARIABLE = 'WELLWORN_AUTOSTART_AFTER';

const markIn = ({ root }: Home): string => join(root, 'daemon.stopped');

/** It is quoted because Windows drops a variable that is empty. */
const quotedMark = (home: Home): string => JSON.stringify(readFileSync(markIn(home), 'utf8'));

export function markStop(home: Home): void {
  try {
    writeAtomically(markIn(home), randomUUID());
  } catch {
    // No daemon can be starting in a home that is missing or cannot be written.
  }
}

/**
 * The variables for a daemon that a shim is about to start. A home that was never stopped is given an empty mark, so
 * that the daemon can tell it from one that was stopped and then deleted.
 */
export function autostartVariables(home: Home): NodeJS.ProcessEnv {
  prepareHome(home);
  appendFileSync(markIn(home), '', { mode: 0o600 });
  return { [VARIABLE]: quotedMark(home) };
}

/** Whether a shim started this process, and the daemon has been told to stop since, or its home deleted. */
export function stoppedSinceAutostart(home: Home, variables: NodeJS.ProcessEnv): boolean {
  const seenByShim = variables[VARIABLE];
  if (seenByShim === undefined) return false;
  try {
    return seenByShim !== quotedMark(home);
  } catch {
    return true;
  }
}
