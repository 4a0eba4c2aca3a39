// Where no few conditions decide the rule, trains a forest for each, over all that a branch could test.
import type { Condition } from '../../runtime/core/chain/condition.js';
import type { Forest, ForestTree } from '../../runtime/core/chain/forest.js';
import { groupBy, sumBy } from '../../runtime/core/group.js';
import { obtain } from '../../runtime/core/memo.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { spansTasks } from '../case.js';
import type { Hypothesis } from '../synthesis/hypothesis.js';
import { calibrate } from '../training/calibration.js';
import type { Column } from '../training/forest.js';
import { growForest, rowsOf } from '../training/forest.js';
import type { Table, Test } from './splits.js';
import { limitsOn, narrow } from './splits.js';

/** These say where a run stands. They are few, and often tell only together with another. */
const STRUCTURAL: Condition['kind'][] = ['resolves', 'repeats', 'called', 'previous', 'failed', 'size', 'said'];

/** Of tests that hold in the very same cases, only the plainest is kept. */
function columnsOf({ cases, tests, measures }: Table, hypotheses: Hypothesis[], settings: Settings): (Column & Test)[] {
  const ids = new Set(hypotheses.map(({ id }) => id));
  const usable = tests.filter(({ condition }) => !('rule' in condition) || ids.has(condition.rule));
  const distinct = new Map<string, Column & Test>();
  for (const test of [...usable, ...measures.flatMap((measure) => limitsOn(measure, settings.forest.limits))]) {
    if (
      !spansTasks(
        test.yes.map((index) => cases[index] as Case),
        settings.tasksPerAction,
      )
    )
      continue;
    const rows = rowsOf(test.yes, cases.length);
    obtain(distinct, rows.join(), () => ({ ...test, rows, always: STRUCTURAL.includes(test.condition.kind) }));
  }
  return [...distinct.values()];
}

function trainForest(
  { resolves, explains }: Hypothesis,
  cases: Case[],
  columns: (Column & Test)[],
  settings: Settings,
): Forest {
  const caseAt = (row: number): Case => cases[row] as Case;
  const possible = [...cases.keys()].filter((row) => resolves?.(caseAt(row)) ?? true);
  const taken = possible.filter((row) => explains(caseAt(row)));
  const tasks = [...groupBy(possible, (row) => caseAt(row).task).values()];
  const grown = growForest(columns, tasks, rowsOf(taken, cases.length), settings);

  // The forest keeps only the conditions that its trees test, so their positions change.
  const used = new Map<number, number>();
  const renumbered = (tree: ForestTree): ForestTree =>
    typeof tree === 'number'
      ? tree
      : [obtain(used, tree[0], () => used.size), renumbered(tree[1]), renumbered(tree[2])];
  const trees = grown.trees.map(renumbered);
  const conditions = [...used.keys()].map((position) => (columns[position] as Test).condition);

  const votes = tasks
    .flatMap((rows) => rows.slice(-settings.forest.runsPerTask))
    .map((row) => {
      const cast = grown.outOfBag.get(row) ?? [];
      return { vote: sumBy(cast, (vote) => vote) / cast.length, right: explains(caseAt(row)) };
    });
  return { conditions, trees, calibration: calibrate(votes, settings) };
}

/** By the id of the rule. One with too few cases gets none. */
export function trainForests(all: Table, candidates: Hypothesis[], settings: Settings): Map<string, Forest> {
  const { mostCases, leastCases, mostForests } = settings.forest;
  const table = narrow(all, (index) => index >= all.cases.length - mostCases, settings);
  const hypotheses = candidates
    .filter(({ explains }) => table.cases.filter(explains).length >= leastCases)
    .slice(0, mostForests);
  const columns = hypotheses.length ? columnsOf(table, hypotheses, settings) : [];
  return new Map(
    hypotheses.map((hypothesis) => [hypothesis.id, trainForest(hypothesis, table.cases, columns, settings)]),
  );
}
