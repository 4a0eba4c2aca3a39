// `npm run bench -- logs FILE…`: what the learner saves on logs of runs, by `wellworn eval` in this process.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SYSTEM } from '../../dist/runtime/shim/system.js';
import { main } from '../../dist/tools/cli/main.js';
import { table } from '../../dist/tools/text/layout.js';
import { percent } from '../../dist/tools/text/numbers.js';
import { configFor, runsIn, writeRuns } from './workload.mjs';

const CACHE = fileURLToPath(new URL('../../node_modules/.cache/wellworn-bench', import.meta.url));
const HEADING = ['LOG', 'RUNS', 'SAVED, LAST QUARTER', 'ITS BILL', 'WRONG READS', 'WRITES', 'REPLIES', 'CPU', 'TIME'];

async function evaluate(runs, options) {
  const cwd = mkdtempSync(join(tmpdir(), 'wellworn-bench-'));
  try {
    writeRuns(join(cwd, 'runs.jsonl'), runs);
    writeFileSync(join(cwd, 'config.json'), JSON.stringify(configFor(options)));
    let printed = '';
    const stdout = { write: (text) => (printed += text) };
    const { stderr, env } = process;
    const io = { stdout, stderr, env, cwd, process, signal: new AbortController().signal, environment: SYSTEM };
    const flags = ['--config', 'config.json', '--seed', String(options.seed), '--cache', CACHE, '--json'];
    const [start, before] = [performance.now(), process.cpuUsage()];
    if (await main(['eval', 'runs.jsonl', ...flags], io)) throw new Error('The replay failed.');
    const { user, system } = process.cpuUsage(before);
    return { ...JSON.parse(printed), cpuMs: (user + system) / 1000, ms: performance.now() - start };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

function rowOf(file, { runs, overall, lastQuarter, bill, cpuMs, ms }) {
  const wrongOf = ({ wrong, served }) => (served ? `${percent(wrong / served)} of ${served}` : 'none served');
  return [
    basename(file),
    runs,
    percent(lastQuarter.saved / lastQuarter.steps),
    percent(bill.lastQuarter.share),
    ...Object.values(overall.kinds).map(wrongOf),
    ...[cpuMs, ms].map((time) => `${(time / 1000).toFixed(1)} s`),
  ];
}

/** Wrong steps are counted over the whole log. The CPU is that of the shim and the learner, without the embedder's. */
export async function logs(files, options) {
  const rows = [];
  for (const file of files) {
    const report = await evaluate(await runsIn(file, options), options);
    if (options.json) console.log(JSON.stringify({ file, ...report }));
    else rows.push(rowOf(file, report));
  }
  if (rows.length) console.log(table([HEADING, ...rows]).join('\n'));
}
