// `wellworn record RUN`
import { existsSync } from 'node:fs';
import { basename, dirname, relative, resolve, sep } from 'node:path';
import type { Store } from '../../daemon/store/tables.js';
import type { Home } from '../../runtime/shim/home.js';
import { readableJson, slug } from '../export/layout.js';
import { recordingOf } from '../export/runs.js';
import { findSteps } from '../ledger/entries.js';
import type { Recording } from '../testing/recording.js';
import { count } from '../wording.js';
import { notInLedger } from './explain.js';
import { writeOutput } from './output.js';
import { readStore } from './read-store.js';
import { CommandError, commandFor, type ReportOptions, report } from './terminal.js';

interface RecordOptions extends ReportOptions {
  out?: string;
  scope?: string;
  test?: boolean;
  entry?: string;
  force?: boolean;
}

async function find(store: Store, home: Home, id: string, scope: string | undefined): Promise<Recording | undefined> {
  const named = store.selectFrom('steps').select(['run', 'scope']).distinct();
  const runs = await named.where((row) => row.and({ run: id, scope })).execute();
  if (runs.length > 1) {
    throw new CommandError(`A run "${id}" is in ${runs.length} scopes: ${runs.map((run) => run.scope).join(', ')}.`, [
      `Choose one, as in ${commandFor(home, 'record', id, '--scope', runs[0]?.scope ?? '')}.`,
    ]);
  }
  const found = runs[0] ?? (await findSteps(store, id)).find((step) => step.scope === (scope ?? step.scope));
  return found && recordingOf(store, found.run, found.scope);
}

function testOf({ run, steps }: Recording, file: string, home: Home, entry: string | undefined): string {
  const near = (path: string): string =>
    JSON.stringify(`./${relative(dirname(file), resolve(path)).split(sep).map(encodeURIComponent).join('/')}`);
  const aim = steps.some(({ bad }) => bad)
    ? 'is not served as it was when reported as bad'
    : 'is served as recorded, or not at all';
  const agent = entry && [
    '',
    `test(${JSON.stringify(`the agent goes through run ${run} as recorded`)}, async () => {`,
    `  const { default: agent } = await import(${near(entry)});`,
    '  const tape = replay(recording);',
    '  await agent(tape);',
    '  tape.done();',
    '});',
  ];
  return [
    "import { test } from 'node:test';",
    `import { checkChains${entry ? ', replay' : ''} } from 'wellworn/testing';`,
    '',
    `const recording = new URL(${near(file)}, import.meta.url);`,
    '// A home, or a folder that `wellworn export` wrote.',
    `const home = process.env.WELLWORN_HOME || new URL(${near(home.root)}, import.meta.url);`,
    '',
    `test(${JSON.stringify(`run ${run} ${aim}`)}, async () => {`,
    '  await checkChains(recording, { home });',
    '});',
    ...(agent || []),
    '',
  ].join('\n');
}

export async function record(home: Home, id: string, options: RecordOptions): Promise<void> {
  const recording = await readStore(home, (store) => find(store, home, id, options.scope));
  if (!recording) throw notInLedger(home, 'run or step with an answer', id);
  const file = resolve(options.out ?? `recordings/${slug(recording.run)}.json`);
  const test = options.test || options.entry ? resolve(dirname(file), `${basename(file, '.json')}.test.mjs`) : null;
  const taken = [file, test].find((path) => path && existsSync(path));
  if (taken && !options.force)
    throw new CommandError(`${taken} exists.`, ['Run it again with --force, or with another --out.']);
  if (options.entry && !existsSync(options.entry))
    throw new CommandError(`${options.entry} does not exist.`, [
      'Run it again with a module whose default export runs your agent.',
    ]);
  writeOutput(file, `${readableJson(recording)}\n`);
  if (test) writeOutput(test, testOf(recording, file, home, options.entry));
  report({ run: recording.run, steps: recording.steps.length, file, test }, options, ({ run, steps }) => [
    `Wrote ${count(steps, 'step')} of run ${run} to ${file}. It holds the conversation: read it before you commit it.`,
    ...(test ? [`Wrote ${test}. Run it with \`node --test\`.`] : []),
  ]);
}
