#!/usr/bin/env node
// The `wellworn` program: connects the command line to this process.
import { SYSTEM } from '../../runtime/shim/system.js';
import { main } from './main.js';

// A reader such as `head` may leave early. The command still has to finish, and clean up.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

process.exitCode = await main(process.argv.slice(2), {
  stdout: process.stdout,
  stderr: process.stderr,
  env: process.env,
  cwd: process.cwd(),
  signal: new AbortController().signal,
  environment: SYSTEM,
  process,
});
