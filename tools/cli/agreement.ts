// `wellworn agreement [FILE]`
import { resolve } from 'node:path';
import { groupBy } from '../../runtime/core/group.js';
import { canonical } from '../../runtime/core/json.js';
import { findClock } from '../../runtime/core/text/clock.js';
import type { Home } from '../../runtime/shim/home.js';
import { storedRollouts, taskName } from '../export/runs.js';
import { Skips } from '../logs/skips.js';
import { type LoggedStep, requestOf } from '../logs/steps.js';
import { type Agreement, MEASURES, measureAgreement } from '../testing/agreement.js';
import { count, figure, percent } from '../wording.js';
import { configOf } from './health.js';
import { readStore } from './read-store.js';
import { describeSelection, type SelectOptions, selectionOf } from './selection.js';
import { readAloud } from './skips.js';
import { CommandError, paragraphs, report, table } from './terminal.js';

interface AgreementFlags extends SelectOptions {
  minAnswer?: number;
  minTool?: number;
  minTrajectory?: number;
  gate: 'mean' | 'worst';
  replies: 'exact' | 'meaning';
}

const BELOW_THRESHOLD = 2;
const SHOWN = 5;
const MEANINGS = {
  answer: 'the last reply says the same',
  tool: 'the same calls and arguments',
  trajectory: 'the same sequence of tools',
};

function rolloutOf(steps: LoggedStep[]) {
  const { run } = steps.at(-1) as LoggedStep;
  const { prompt, messages } = requestOf(run, run.messages.length);
  const spoken = messages.findIndex(({ role }) => role === 'user');
  const opening = messages.slice(
    0,
    messages.findIndex(({ role }, index) => index > spoken && role === 'assistant'),
  );
  return {
    task: String(run.task ?? taskName(messages, canonical([run.agent, findClock(prompt).text, opening]))),
    messages,
  };
}

function describe(found: Agreement & { failed: string[] }): string[] {
  const { tasks, runs, pairs, single, byTask, failed } = found;
  const rows = MEASURES.map((name) => [name, ...Object.values(found[name]).map(percent), MEANINGS[name]]);
  const parted = byTask.flatMap(({ task, partsAt }) => (partsAt ? [{ task, ...partsAt }] : []));
  const steps = [...groupBy(parted, ({ step }) => String(step))].sort(([a], [b]) => Number(a) - Number(b));
  const worst = parted
    .slice(0, SHOWN)
    .flatMap(({ task, step, turns }) => [
      `  ${task}, at step ${step}:`,
      ...turns.slice(0, SHOWN).map(({ did, runs: some }) => `    ${some} × ${did.slice(0, 110)}`),
    ]);
  return paragraphs(
    [
      `${count(pairs, 'pair')} of ${count(runs, 'run')} on ${count(tasks, 'task')}${single ? `; ${figure(single)} more had one run` : ''}.`,
      ...table([['', 'MEAN', 'SD', 'WORST', ''], ...rows]),
    ],
    parted.length
      ? [
          `Runs part in ${figure(parted.length)} of ${count(tasks, 'task')}: ${steps.map(([step, its]) => `${its.length} at step ${step}`).join(', ')}.`,
          'The least agreed:',
          ...worst,
        ]
      : [],
    failed.map((line) => `Failed: ${line}.`),
  );
}

export async function agreement(home: Home, file: string | undefined, options: AgreementFlags): Promise<void> {
  const selection = selectionOf(options);
  if (file && describeSelection(selection))
    throw new CommandError('--agent, --scope, --since and --until choose runs in the store.', [
      'Leave out either them or the file.',
    ]);
  const { modelDir } = configOf(home).config;
  if (modelDir) process.env.WELLWORN_MODEL_DIR ||= resolve(home.root, modelDir);
  const runs = file
    ? (await readAloud(file, new Skips(), 'agreement')).map(rolloutOf)
    : ((await readStore(home, (store) => storedRollouts(store, selection))) ?? []);
  const found = await measureAgreement(runs, options);
  if (!found) {
    throw new CommandError(`No task was run twice in ${file ?? home.root}.`, [
      'Runs are of one task if they open alike, or in a log have the same "task". Run `wellworn agreement --help`.',
    ]);
  }
  const least = { answer: options.minAnswer, tool: options.minTool, trajectory: options.minTrajectory };
  const failed = MEASURES.flatMap((name) => {
    const [share, wanted = 0] = [found[name][options.gate], least[name]];
    return share < wanted - 1e-9 ? `the ${options.gate} of ${name} is ${percent(share)}, below ${percent(wanted)}` : [];
  });
  report({ ...found, failed }, options, describe);
  if (failed.length) process.exitCode = BELOW_THRESHOLD;
}
