// Preloaded into a daemon's process. Its compile worker dies or hangs, if a file named `fault` in its home says so.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';

const fault = join(process.env.WELLWORN_HOME, 'fault');
if (!isMainThread && existsSync(fault)) {
  writeFileSync(`${fault}.met`, '');
  if (readFileSync(fault, 'utf8') === 'die') process.exit(1);
  for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
}
