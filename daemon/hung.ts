// Ends a daemon that hangs, so that another can take the home.
import { readdirSync, readFileSync, readlinkSync, realpathSync, rmSync } from 'node:fs';
import type { Environment } from '../runtime/core/environment.js';
import { at, parseJson } from '../runtime/core/json.js';
import { type Home, writeAtomically } from '../runtime/shim/home.js';
import { holds, readLease } from '../runtime/shim/lease.js';
import { ask, NoAnswer, NoDaemon } from '../runtime/shim/link.js';

const PID_FORMAT = { format: 'wellworn.pid', version: 1 } as const;

/**
 * Call it once the daemon answers, so that a long migration is not taken for a hang. Gives the function that removes
 * the note.
 */
export function notePid(home: Home): () => void {
  try {
    writeAtomically(home.pid, JSON.stringify({ ...PID_FORMAT, pid: process.pid }));
  } catch {
    // On a full disk the daemon still has to answer, and say what is wrong.
  }
  return () => rmSync(home.pid, { force: true });
}

function hasOpen(pid: number, file: string): boolean {
  const folder = `/proc/${pid}/fd`;
  return readdirSync(folder).some((descriptor) => {
    try {
      return readlinkSync(`${folder}/${descriptor}`) === file;
    } catch {
      // It was closed meanwhile.
      return false;
    }
  });
}

/**
 * A noted id may have gone to another process since, or be from another container. So it counts only if that process has
 * the home's lock open, which only Linux shows.
 */
function daemonPid(home: Home): number | undefined {
  try {
    const noted = parseJson(readFileSync(home.pid, 'utf8'));
    const pid = at(noted, ['version']) === PID_FORMAT.version ? at(noted, ['pid']) : undefined;
    return typeof pid === 'number' && pid !== process.pid && hasOpen(pid, realpathSync(home.lock)) ? pid : undefined;
  } catch {
    return undefined;
  }
}

/** Gives the id of the process that it killed, or nothing if it cannot tell which is the daemon. */
export function killDaemon(home: Home): number | undefined {
  const pid = daemonPid(home);
  if (pid) process.kill(pid, 'SIGKILL');
  return pid;
}

/** A daemon hangs if its lease has ended and it is silent too. One that only lacks its store still answers. */
export async function endIfHung(home: Home, environment: Environment): Promise<number | undefined> {
  const isLeased = (): boolean => holds(readLease(home.lease, environment), environment);
  const suspect = daemonPid(home);
  if (!suspect || isLeased()) return undefined;
  const { hungAfterMs } = environment.settings;
  const answer = await ask(home, { op: 'status' }, hungAfterMs).catch((error: Error) => error);
  // The socket of a daemon that takes no connections refuses them once its queue is full.
  const isQueueFull = answer instanceof NoDaemon && (answer.cause as NodeJS.ErrnoException).code === 'EAGAIN';
  const isSilent = answer instanceof NoAnswer || isQueueFull;
  // Another newcomer may have replaced it meanwhile.
  return isSilent && !isLeased() && daemonPid(home) === suspect ? killDaemon(home) : undefined;
}
