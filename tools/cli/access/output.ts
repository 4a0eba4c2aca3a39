// Writes the files that commands make for people.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { CommandError } from '../invocation/error.js';

export function writeOutput(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  } catch (error) {
    throw new CommandError(`Cannot write ${file}: ${(error as NodeJS.ErrnoException).code}.`, [
      'Run the command again with another place to write to.',
    ]);
  }
}
