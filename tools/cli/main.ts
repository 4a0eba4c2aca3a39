#!/usr/bin/env node
// The command line.
import { program } from './commands/define.js';
import { defineReviewing } from './commands/review.js';
import { defineSeeing } from './commands/see.js';
import { defineStarting } from './commands/start.js';
import { defineSteering } from './commands/steer.js';
import { CommandError, warn } from './terminal.js';

defineStarting();
defineSeeing();
defineSteering();
defineReviewing();

// A reader such as `head` may leave early. The command still has to finish, and clean up.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

try {
  await program.parseAsync();
} catch (error) {
  warn(`error: ${(error as Error).message}`);
  warn(...(error instanceof CommandError ? error.advice : ['Run `wellworn doctor` to check the home.']));
  process.exitCode = error instanceof CommandError ? error.exitCode : 1;
}
