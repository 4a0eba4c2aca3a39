// Says what `import` and `eval` left out of a log.
import { type Problem, SKIPS, type Skip, type Skips } from '../logs/skips.js';
import { countContinuations, type LoggedStep } from '../logs/steps.js';
import { count, figure } from '../wording.js';
import { table, warn } from './terminal.js';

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
