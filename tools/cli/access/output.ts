// Writes the files that commands make for people. They quote conversations or hold the salt, so only their owner may
// read them.
import { chmodSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { CommandError } from '../invocation/error.js';

export function writeOutput(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // Writing leaves the mode of a file that exists as it is. A device, such as /dev/stdout, keeps its own.
    if (statSync(file, { throwIfNoEntry: false })?.isFile()) chmodSync(file, 0o600);
    writeFileSync(file, text, { mode: 0o600 });
  } catch (error) {
    throw new CommandError(`Cannot write ${file}: ${(error as NodeJS.ErrnoException).code}.`, [
      'Run the command again with another place to write to.',
    ]);
  }
}
