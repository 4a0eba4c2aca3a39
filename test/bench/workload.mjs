// The runs and the config of the benchmarks that take logs.
import { appendFileSync, createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { readConfig } from '../../dist/runtime/shim/config-file.js';
import { nativeDigest } from '../../dist/runtime/shim/system.js';

const forAllKinds = (share) => ({ read: share, write: share, reply: share });

/** npm runs a script in the checkout's root, and names the caller's folder in `INIT_CWD`. */
const callersPath = (file) => resolve(process.env.INIT_CWD ?? '', file);

/** Logged replies are compared exactly, since nothing in a log says which of them mean the same. */
export function configFor({ config, reads, embeddings }) {
  const given = config === undefined ? {} : readConfig(callersPath(config));
  return {
    ...{ serveWrites: true, audit: forAllKinds(0.03), match: { replies: 'exact' }, ...given },
    budget: { ...forAllKinds(0.05), ...given.budget, ...(reads && { read: reads }) },
    ...(!embeddings && { embeddings }),
  };
}

/** Published logs are sorted by task and model, as no traffic is. So the runs are shuffled, and their models taken as one. */
export async function runsIn(file, { seed, runs: most }) {
  const stored = createReadStream(callersPath(file));
  const input = file.endsWith('.gz') ? pipeline(stored, createGunzip(), () => {}) : stored;
  const lines = [];
  for await (const line of createInterface({ input, crlfDelay: Infinity })) {
    if (line.trim()) lines.push({ line: line.trim(), rank: nativeDigest(`${seed} ${lines.length}`) });
  }
  const chosen = lines.sort((a, b) => (a.rank < b.rank ? -1 : 1)).slice(0, most);
  const runs = chosen.map(({ line }) => ({ ...JSON.parse(line), model: 'recorded' }));
  if (runs.length && runs.every(({ messages }) => Array.isArray(messages))) return runs;
  throw new Error(`${file} must have a run on each line, with its "messages".`);
}

export function writeRuns(file, runs) {
  for (const run of runs) appendFileSync(file, `${JSON.stringify(run)}\n`, { mode: 0o600 });
}
