// Preloaded into a real daemon: shortens its waits, and makes its compile worker die or hang on demand.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { SETTINGS } from '../../dist/runtime/core/settings.js';

Object.assign(SETTINGS, JSON.parse(process.env.BENT_SETTINGS));

const fault = join(process.env.WELLWORN_HOME, 'fault');
if (!isMainThread && existsSync(fault)) {
  writeFileSync(`${fault}.met`, '');
  if (readFileSync(fault, 'utf8') === 'die') process.exit(1);
  for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
}
