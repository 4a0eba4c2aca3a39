// Where no few conditions decide the step, trains a jury for each: a forest over all that a branch could test.

import type { Condition } from '../../runtime/core/chain/condition.js';
import type { Juror, Jury } from '../../runtime/core/chain/forest.js';
import { groupBy } from '../../runtime/core/group.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { type Case, countTasks } from '../case.js';
import type { Rule } from '../synthesis/cover.js';
import { calibrate } from '../training/calibration.js';
import { type Column, growForest, rowsOf } from '../training/forest.js';
import { between, narrow, type Table, type Test } from './splits.js';

const MOST_CASES = 2048;
const LEAST_CASES = 8;
const MOST_JURIES = 40;
/** How many limits are tried on one number. */
const LIMITS = 5;
/** These say where a run stands. They are few, and often tell only together with another. */
const STRUCTURAL: Condition['kind'][] = ['resolves', 'repeats', 'called', 'previous', 'failed', 'size', 'said'];
/** More repeats of a task than this make a jury no surer. */
const RUNS_PER_TASK = 4;

function columnsOf({ cases, tests: all, measures }: Table, rules: Rule[]): (Column & Test)[] {
  const tests = all.filter(({ condition }) => !('step' in condition) || rules.some(({ id }) => id === condition.step));
  for (const { values, atMost } of measures) {
    const rises = [...values.keys()].filter((i) => i && values[i]?.value !== values[i - 1]?.value);
    for (const rise of rises.filter((_, rank) => rank % Math.ceil(rises.length / LIMITS) === 0)) {
      const limit = between(values[rise - 1]?.value ?? 0, values[rise]?.value ?? 0);
      tests.push({ condition: atMost(limit), yes: values.slice(0, rise).map(({ index }) => index) });
    }
  }
  const distinct = new Map<string, Column & Test>();
  for (const test of tests) {
    if (countTasks(test.yes.slice(0, 64).map((index) => cases[index] as Case)) < SETTINGS.tasksPerAction) continue;
    const rows = rowsOf(test.yes, cases.length);
    const key = Buffer.from(rows.buffer).toString('latin1');
    if (!distinct.has(key)) distinct.set(key, { ...test, rows, always: STRUCTURAL.includes(test.condition.kind) });
  }
  return [...distinct.values()];
}

/** By the id of the rule. A rule with too few cases gets none. */
export function trainJuries(all: Table, candidates: Rule[]): Map<string, Jury> {
  const table = narrow(all, (index) => index >= all.cases.length - MOST_CASES);
  const { cases } = table;
  const rules = candidates.filter((rule) => cases.filter(rule.explains).length >= LEAST_CASES).slice(0, MOST_JURIES);
  const columns = rules.length ? columnsOf(table, rules) : [];
  const caseAt = (index: number): Case => cases[index] as Case;
  return new Map(
    rules.map(({ id, resolves, explains }) => {
      const possible = [...cases.keys()].filter((index) => resolves?.(caseAt(index)) ?? true);
      const taken = possible.filter((index) => explains(caseAt(index)));
      const tasks = [...groupBy(possible, (index) => caseAt(index).task).values()];
      const asked: number[] = [];
      const compact = (juror: Juror): Juror => {
        if (typeof juror === 'number') return juror;
        if (!asked.includes(juror[0])) asked.push(juror[0]);
        return [asked.indexOf(juror[0]), compact(juror[1]), compact(juror[2])];
      };
      const { jurors: trees, unseen } = growForest(columns, tasks, rowsOf(taken, cases.length));
      const jurors = trees.map(compact);
      const votes = tasks
        .flatMap((rows) => rows.slice(-RUNS_PER_TASK))
        .map((row) => {
          const cast = unseen.get(row) ?? [];
          return { vote: cast.reduce((sum, vote) => sum + vote, 0) / cast.length, right: explains(caseAt(row)) };
        });
      const conditions = asked.map((position) => (columns[position] as Test).condition);
      return [id, { conditions, jurors, ...calibrate(votes) }];
    }),
  );
}
