// Keeps a daemon that a shim began to start before `wellworn daemon stop` from coming up after it.
//
// The command leaves a new mark and then looks for a daemon. A shim passes the mark that it saw to the daemon that it
// starts, which listens and then looks at the mark. So at least one of the two sees the other.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Home, writeAtomically } from './home.js';

const VARIABLE = 'WELLWORN_AUTOSTART_AFTER';
const NEVER_STOPPED = 'none';

const markIn = ({ root }: Home): string => join(root, 'daemon.stopped');

export function markStop(home: Home): void {
  try {
    writeAtomically(markIn(home), randomUUID());
  } catch {
    // No daemon can be starting in a home that is missing or cannot be written.
  }
}

export function lastStop(home: Home): string {
  try {
    return readFileSync(markIn(home), 'utf8') || NEVER_STOPPED;
  } catch {
    return NEVER_STOPPED;
  }
}

export const autostartVariables = (stop: string): NodeJS.ProcessEnv => ({ [VARIABLE]: stop });

/** Whether a shim started this process, and the daemon has been told to stop since. */
export function stoppedSinceAutostart(home: Home, variables: NodeJS.ProcessEnv): boolean {
  const seenByShim = variables[VARIABLE];
  return seenByShim !== undefined && seenByShim !== lastStop(home);
}
