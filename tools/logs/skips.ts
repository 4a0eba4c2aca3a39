// Why a part of a log gives no step, and how many parts did not.
import { table } from '../text/layout.js';
import { figure } from '../text/numbers.js';

export const SKIPS = {
  unreadable: 'lines or spans that could not be read',
  'no-content': 'model calls that were traced without their messages',
  'no-answer': 'runs or model calls that failed, were cut off or have no answer',
  duplicate: 'spans of a model call that another span records too',
  served: 'steps that Wellworn served, or may have',
  declined: 'steps that a shim would not learn from: content other than text, or too long a message',
  'already-imported': 'steps that this agent and scope have already',
} as const;

export type Skip = keyof typeof SKIPS;

export interface Problem {
  file: string;
  /** Missing if the whole file was refused. */
  line?: number;
  span?: string;
  cause: string;
}

/** Of each file, so many are listed. All are counted. */
const MOST_PROBLEMS = 100;

export class Skips {
  readonly skipped: Partial<Record<Skip, number>> = {};
  readonly problems: Problem[] = [];
  #listed = 0;

  add(skip: Skip, count = 1): void {
    if (count) this.skipped[skip] = (this.skipped[skip] ?? 0) + count;
  }

  unreadable(problem: Problem): void {
    this.add('unreadable');
    this.#listed = this.problems.at(-1)?.file === problem.file ? this.#listed + 1 : 1;
    if (this.#listed <= MOST_PROBLEMS) this.problems.push(problem);
  }
}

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
