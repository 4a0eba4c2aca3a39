// `npm run bench:banking77 -- train.csv test.csv`: routes people's messages into 77 queues, by `wellworn eval`.
// People's labels stand in for the model. The data is Banking77 (Casanueva et al. 2020, CC BY 4.0): download the two
// files from the folder `banking_data` of github.com/PolyAI-LDN/task-specific-datasets.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { parse } from 'csv-parse/sync';
import { BIN } from './kit.mjs';

const program = new Command('npm run bench:banking77 --')
  .argument('<csv...>', 'files with the columns "text" and "category"')
  .option('--seed <text>', 'decides the order of the messages', '1')
  .option('--no-embeddings', 'learn from words alone')
  .option('--json', 'print JSON')
  .parse();
const { seed, embeddings, json } = program.opts();

/** npm runs a script in the checkout's root, and names the caller's folder in `INIT_CWD`. */
function rowsIn(file) {
  try {
    const rows = parse(readFileSync(resolve(process.env.INIT_CWD ?? '', file)), {
      columns: true,
      bom: true,
      skip_empty_lines: true,
    });
    if (rows.length && rows.every(({ text, category }) => text && category)) return rows;
    throw new Error('every row needs a "text" and a "category"');
  } catch (error) {
    return program.error(`error: ${file} cannot be read: ${error.message}`);
  }
}

// The files are sorted by category, as no traffic is.
const rows = program.args
  .flatMap(rowsIn)
  .map((row, index) => ({ ...row, rank: createHash('sha256').update(`${seed} ${index}`).digest('hex') }))
  .sort((a, b) => (a.rank < b.rank ? -1 : 1));

const queue = { type: 'string', enum: [...new Set(rows.map(({ category }) => category))].sort() };
const parameters = { type: 'object', properties: { queue }, required: ['queue'] };
const tools = [{ type: 'function', function: { name: 'route_ticket', description: 'Queues a ticket.', parameters } }];

function runOf({ text, category }) {
  const call = { id: 'call_1', function: { name: 'route_ticket', arguments: { queue: category } } };
  const messages = [
    { role: 'system', content: 'Put each ticket in its queue.' },
    { role: 'user', content: text },
    { role: 'assistant', tool_calls: [call] },
  ];
  return { model: 'labels', tools, messages };
}

const folder = mkdtempSync(join(tmpdir(), 'wellworn-banking77-'));
// Ctrl-C reaches `eval` too. This process outlives it, to remove the folder.
process.on('SIGINT', () => {});
try {
  writeFileSync(join(folder, 'runs.jsonl'), rows.map((row) => `${JSON.stringify(runOf(row))}\n`).join(''));
  const config = { serveWrites: true, budget: { write: 0.05 }, audit: { write: 0.03 }, embeddings };
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  const args = [BIN, 'eval', 'runs.jsonl', '--config', 'config.json', ...(json ? ['--json'] : [])];
  process.exitCode = spawnSync(process.execPath, args, { cwd: folder, stdio: 'inherit' }).status ?? 1;
} finally {
  rmSync(folder, { recursive: true });
}
