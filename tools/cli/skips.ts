// Says what a command left out of a log.
import { LogError } from '../logs/lines.js';
import { readLog } from '../logs/log.js';
import { type Problem, SKIPS, type Skip, type Skips } from '../logs/skips.js';
import { countContinuations, type LoggedStep } from '../logs/steps.js';
import { count, figure } from '../wording.js';
import { CommandError, table, warn } from './terminal.js';

type Noted = Pick<Skips, 'skipped' | 'problems'>;

const PROBLEMS_SHOWN = 10;

function describeProblem({ file, line, span, cause }: Problem): string {
  return `  ${file}, line ${line}${span ? `, span ${span}` : ''}: ${cause}`;
}

export function describeSkips({ skipped, problems }: Noted): string[] {
  const rows = Object.entries(skipped).map(([skip, times]) => [times, skip, SKIPS[skip as Skip]]);
  if (!rows.length) return [];
  const shown = problems.filter(({ line }) => line).slice(0, PROBLEMS_SHOWN);
  const more = (skipped.unreadable ?? 0) - shown.length;
  return [
    'Skipped:',
    ...table(rows, '  '),
    ...(shown.length ? ['Unreadable:', ...shown.map(describeProblem)] : []),
    ...(more ? [`  and ${figure(more)} more`] : []),
  ];
}

export function warnOfContinuations(runs: LoggedStep[][]): void {
  const continuations = countContinuations(runs.filter(([step]) => !step?.span));
  if (continuations <= runs.length / 4) return;
  warn(
    `warning: ${figure(continuations)} of ${count(runs.length, 'run')} go on from where an earlier one ends. If the log has a line for each`,
    "model call, steps are counted twice and the figures are too high. Keep only each conversation's last line.",
  );
}

/** Reads a log, and says on standard error what it skipped. */
export async function readAloud(file: string, skips: Skips, command: string): Promise<LoggedStep[][]> {
  const help = `Run \`wellworn ${command} --help\` for the formats and the limits.`;
  const runs = await readLog(file, skips).catch((error: Error) => {
    throw error instanceof LogError ? new CommandError(error.message, [help]) : error;
  });
  if (!runs.length) throw new CommandError(`${file} holds no step to replay.`, [...describeSkips(skips), help]);
  warn(...describeSkips(skips));
  warnOfContinuations(runs);
  return runs;
}
