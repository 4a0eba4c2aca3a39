// Brings imported steps into the store. They go through the spool in small files, each taken in before the next is
// written, so they neither meet its cap nor use up the shims' room.

import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { drain } from '../../daemon/drain.js';
import { inBatches } from '../../daemon/store/limits.js';
import type { Environment } from '../../runtime/core/environment.js';
import { type Home, prepareHome, writeAtomically } from '../../runtime/shim/home.js';
import { SPOOL_HEADER } from '../../runtime/shim/records.js';
import type { Imported } from './records.js';

async function takeIn(home: Home, environment: Environment, file: string): Promise<void> {
  let problem = new Error('the daemon could not store them');
  await drain(home, environment, (error) => {
    problem = error;
  });
  if (existsSync(file)) throw problem;
}

export async function deliver(home: Home, environment: Environment, steps: Imported[]): Promise<void> {
  for (const batch of inBatches(steps)) {
    prepareHome(home);
    const shared = [...new Set(batch.map(({ content }) => content))].flat();
    const content = new Map(shared.map((record) => [record.hash, record]));
    const lines = [SPOOL_HEADER, ...content.values(), ...batch.map(({ record }) => record)];
    // A file that is this old, by name and by date, is deleted as soon as it has been read.
    const file = join(home.spool, `0-${randomBytes(6).toString('hex')}.jsonl`);
    writeAtomically(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
    utimesSync(file, 0, 0);
    await takeIn(home, environment, file).finally(() => rmSync(file, { force: true }));
  }
}
