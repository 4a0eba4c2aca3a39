// Grows the branches of a chain: splits the cases for as long as a condition says more about their step than chance would.
import type { Condition } from '../../runtime/chain/condition.js';
import { SETTINGS } from '../../runtime/settings.js';
import { append, type Case, countTasks } from './case.js';
import type { Rule } from './cover.js';
import { factsOf } from './facts.js';

export type Tree = { condition: Condition; yes: Tree; no: Tree } | { cases: Case[] };

const DEEPEST = 16;
/** The prior on a leaf's labels. It is small, since most leaves have one. */
const PRIOR = Number(process.env.PRIOR ?? 1);
/** The share of the cost of naming one condition among all that a split must earn. */
const CHOICE_COST = Number(process.env.CC ?? 0.7);

/** The log of start × (start + 1) × … for each number of factors up to `most`. */
function risingLogs(start: number, most: number): Float64Array {
  const logs = new Float64Array(most + 1);
  for (let n = 0; n < most; n += 1) logs[n + 1] = (logs[n] as number) + Math.log(start + n);
  return logs;
}

/** Scores a split by how much likelier it makes the labels, under a Dirichlet prior on each side. */
function scorer(labels: number[], kinds: number): (yes: Int32Array, size: number) => number {
  const all = new Int32Array(kinds);
  for (const label of labels) all[label] = (all[label] as number) + 1;
  const [each, total] = [risingLogs(PRIOR / kinds, labels.length), risingLogs(PRIOR, labels.length)];
  const likelihood = (yes: Int32Array, size: number): number => {
    let sum = -(total[size] as number) - (total[labels.length - size] as number);
    for (let i = 0; i < kinds; i += 1) {
      sum += (each[yes[i] as number] as number) + (each[(all[i] as number) - (yes[i] as number)] as number);
    }
    return sum;
  };
  const unsplit = likelihood(all, labels.length);
  return (yes, size) => likelihood(yes, size) - unsplit;
}

/** The number with the fewest digits near the middle of a gap. */
function between(low: number, high: number): number {
  const roundings = Array.from({ length: 15 }, (_, digits) => Number(((low + high) / 2).toPrecision(digits + 1)));
  return roundings.find((number) => number >= low && number < high) ?? low;
}

function bestSplit(
  cases: Case[],
  names: string[],
  rules: Rule[],
): { condition: Condition; yes: Set<number> } | undefined {
  const kinds = [...new Set(names)];
  if (kinds.length < 2) return undefined;
  const labels = names.map((name) => kinds.indexOf(name));
  const gainOf = scorer(labels, kinds.length);
  const holding = new Map<string, number[]>();
  const measured = new Map<string, [value: number, index: number][]>();
  for (const [index, { scene }] of cases.entries()) {
    const { conditions, numbers } = factsOf(scene);
    for (const key of conditions.keys()) append(holding, key, index);
    for (const [key, { value }] of numbers) append(measured, key, [value, index]);
  }
  const factsAt = (index = 0) => factsOf((cases[index] as Case).scene);
  const tests = [...holding].map(([key, yes]) => ({
    yes,
    condition: factsAt(yes[0]).conditions.get(key) as Condition,
  }));
  for (const rule of rules.filter(({ id, resolves }) => resolves && kinds.includes(id))) {
    const yes = [...cases.keys()].filter((index) => rule.resolves?.(cases[index] as Case));
    tests.unshift({ yes, condition: { kind: 'resolves', step: rule.id } });
  }
  const useful = tests.filter(({ yes }) => yes.length >= SETTINGS.tasksPerAction && yes.length < cases.length);

  let found: { condition: Condition; yes: number[] } | undefined;
  let highest = Math.max(1, CHOICE_COST * Math.log(useful.length + measured.size + 1));
  const counts = new Int32Array(kinds.length);
  const count = (index: number): void => {
    counts[labels[index] as number] = (counts[labels[index] as number] as number) + 1;
  };
  const offer = (gain: number, split: () => NonNullable<typeof found>): void => {
    const offered = gain > highest + 1e-9 ? split() : undefined;
    // A literal that only a task or two shows is not kept.
    if (offered && countTasks(offered.yes.map((index) => cases[index] as Case)) >= SETTINGS.tasksPerAction) {
      [found, highest] = [offered, gain];
    }
  };
  for (const test of useful) {
    counts.fill(0);
    test.yes.forEach(count);
    offer(gainOf(counts, test.yes.length), () => test);
  }
  for (const [key, values] of measured) {
    counts.fill(0);
    values.sort(([a], [b]) => a - b);
    const limitCost = CHOICE_COST * Math.log(new Set(values.map(([value]) => value)).size);
    for (const [position, [value, index]] of values.entries()) {
      count(index);
      const next = values[position + 1]?.[0];
      const expr = factsAt(index).numbers.get(key)?.expr;
      if (next === undefined || next === value || !expr) continue;
      offer(gainOf(counts, position + 1) - limitCost, () => ({
        condition: { kind: 'atMost', value: expr, limit: between(value, next) },
        yes: values.slice(0, position + 1).map(([, below]) => below),
      }));
    }
  }
  return found && { condition: found.condition, yes: new Set(found.yes) };
}

/** `labelsOf` names the step for each of some cases, or gives '' where there is none. */
export function growTree(cases: Case[], rules: Rule[], labelsOf: (cases: Case[]) => string[], depth = 0): Tree {
  const split = depth < DEEPEST ? bestSplit(cases, labelsOf(cases), rules) : undefined;
  if (!split) return { cases };
  const side = (holds: boolean): Tree =>
    growTree(
      cases.filter((_, index) => split.yes.has(index) === holds),
      rules,
      labelsOf,
      depth + 1,
    );
  return { condition: split.condition, yes: side(true), no: side(false) };
}
