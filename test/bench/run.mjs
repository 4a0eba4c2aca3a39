// `npm run bench [-- PART…]`: each figure beside its baseline, from the same run.
import { idle, stats } from './daemon.mjs';
import { drift } from './drift.mjs';
import { fleet } from './fleet.mjs';
import { growth, imports } from './footprint.mjs';
import { busy, longRun, unservable, upload } from './host.mjs';
import { parsers } from './parsers.mjs';
import { waits, worlds } from './promise.mjs';
import { scale } from './scale.mjs';
import { steps } from './steps.mjs';

const PARTS = {
  steps,
  'long-run': longRun,
  unservable,
  busy,
  upload,
  imports,
  growth,
  parsers,
  idle,
  stats,
  drift,
  worlds,
  waits,
  scale,
  fleet,
};
// The fleet needs PostgreSQL, so it is run only by name.
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS).filter((name) => name !== 'fleet');
const unknown = chosen.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) throw new Error(`There is no benchmark "${unknown}". There are ${Object.keys(PARTS).join(', ')}.`);

console.log(
  `${`Node.js ${process.version}`.padEnd(66)}${'figure'.padStart(11)}${'baseline'.padStart(11)}${'ratio'.padStart(7)}`,
);
for (const name of chosen) await PARTS[name]();
