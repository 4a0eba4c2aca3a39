// Keeps the count of steps that a shim could not hand to its daemon before it ended, so that the next shim on this host
// reports them. The count is the length of a file in the temporary folder, which holds nothing of the steps.

import { randomBytes } from 'node:crypto';
import { closeSync, constants, lstatSync, openSync, renameSync, unlinkSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { nativeDigest } from './system.js';

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_WRONLY } = constants;
/** Other users can write to the folder, so a link is not followed and a pipe is not waited for. */
const APPEND_SAFELY = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK;

/** Nothing here throws. */
export class LostSteps {
  readonly #file: string;
  readonly #warn: (problem: string) => void;

  /** `destination` is where the steps were going: the path of a home, or the URL of a daemon. */
  constructor(destination: string, warn: (problem: string) => void) {
    this.#file = join(tmpdir(), `wellworn-${nativeDigest(`${process.getuid?.()} ${destination}`)}.lost.v1`);
    this.#warn = warn;
  }

  add(steps: number): void {
    if (!steps) return;
    this.#warn(`${steps} ${steps === 1 ? 'step was' : 'steps were'} lost: the shim ended before the daemon had them`);
    try {
      const descriptor = openSync(this.#file, APPEND_SAFELY, 0o600);
      try {
        writeSync(descriptor, '.'.repeat(steps));
      } finally {
        closeSync(descriptor);
      }
    } catch {
      // The warning has been given, and there is nowhere to write it down.
    }
  }

  /** Gives the count and clears it. Of several processes, only the one whose rename works gets it. */
  take(): number {
    const taken = `${this.#file}.${randomBytes(4).toString('hex')}`;
    try {
      renameSync(this.#file, taken);
      const { size } = lstatSync(taken);
      unlinkSync(taken);
      return size;
    } catch {
      return 0;
    }
  }
}
