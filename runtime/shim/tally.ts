// The home's count of each rule's served steps, and of how many of them a comparison has cleared. Each number is the
// length of a file, so any process can read or raise it in one system call, and none needs a lock.

import { appendFileSync, mkdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import type { SharedTally } from './backend.js';
import { type Home, sizeOf } from './home.js';
import { nativeDigest } from './system.js';

/** The format's version is in each file's name, since the files have no content that could hold it. */
export const TALLY_SUFFIX = '.v1';

export function tallyFileNames(rule: string): { served: string; cleared: string } {
  const name = nativeDigest(rule);
  return { served: `${name}.served${TALLY_SUFFIX}`, cleared: `${name}.cleared${TALLY_SUFFIX}` };
}

/** Nothing here throws. What cannot be read or written keeps steps from being served. */
export class HomeTally implements SharedTally {
  readonly #folder: string;
  readonly #warn: (problem: string) => void;

  constructor(home: Home, warn: (problem: string) => void) {
    this.#folder = home.tally;
    this.#warn = warn;
  }

  served(rule: string): number {
    return this.#attempt(() => sizeOf(this.#filesOf(rule).served)) ?? 0;
  }

  uncleared(rule: string): number | undefined {
    const counts = this.#attempt(() => this.#countsOf(rule));
    return counts && counts.served - counts.cleared;
  }

  add(rule: string): boolean {
    return this.#write(() => appendFileSync(this.#filesOf(rule).served, '.', { mode: 0o600 }));
  }

  /** If two processes clear at once the lower mark may win, which only sends a step to the model sooner. */
  clear(rule: string, upTo: number): void {
    const counts = this.#attempt(() => this.#countsOf(rule));
    if (!counts || upTo <= counts.cleared || upTo > counts.served) return;
    const { cleared } = this.#filesOf(rule);
    this.#write(() => {
      if (!counts.cleared) appendFileSync(cleared, '', { mode: 0o600 });
      truncateSync(cleared, upTo);
    });
  }

  #filesOf(rule: string): { served: string; cleared: string } {
    const { served, cleared } = tallyFileNames(rule);
    return { served: join(this.#folder, served), cleared: join(this.#folder, cleared) };
  }

  #countsOf(rule: string): { served: number; cleared: number } {
    const files = this.#filesOf(rule);
    const cleared = sizeOf(files.cleared);
    const served = sizeOf(files.served);
    // A mark beyond the count is left from a count that was deleted, and clears nothing.
    return { served, cleared: cleared > served ? 0 : cleared };
  }

  /** Gives whether it was written. The folder is made when it is found to be missing. */
  #write(write: () => void): boolean {
    const written = this.#attempt(() => {
      try {
        write();
      } catch {
        mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
        write();
      }
      return true;
    });
    return written === true;
  }

  #attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.#warn(`served steps cannot be counted: ${(error as Error).message}`);
      return undefined;
    }
  }
}
