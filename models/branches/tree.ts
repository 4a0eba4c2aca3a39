// Grows the branches of a chain: splits the cases for as long as a condition says more about their rule than chance would.

import type { Branch } from '../../runtime/core/chain/chain.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { spansTasks } from '../case.js';
import { between, type Measure, narrow, type Table, type Test } from './splits.js';

export type Tree = { branch: Branch; yes: Tree; no: Tree } | { cases: Case[] };

export interface Growing {
  /** Names the rule for each of some cases, or gives '' where there is none. */
  labelsOf(cases: Case[]): string[];
  settings: Settings;
}

type Split = Test & Branch;

/** Gains that differ by less than this are equal, and the plainer test stays. */
const ROUNDING = 1e-9;

/** The log of start × (start + 1) × … for each number of factors up to `most`. */
function risingLogs(start: number, most: number): Float64Array {
  const logs = new Float64Array(most + 1);
  for (let n = 0; n < most; n += 1) logs[n + 1] = (logs[n] as number) + Math.log(start + n);
  return logs;
}

/** Scores a split by how much likelier it makes the labels, under a Dirichlet prior of one case on each side. */
function scorer(labels: number[], kinds: number): (yes: Int32Array, size: number) => number {
  const all = new Int32Array(kinds);
  for (const label of labels) all[label] = (all[label] as number) + 1;
  const each = risingLogs(1 / kinds, labels.length);
  const total = risingLogs(1, labels.length);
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

/**
 * The true limit is unknown, and a case or two may be on their side by chance. So neither side is taken short of the
 * third case that tells: one whose rule is far more common on its own side.
 */
function splitAt({ values, atMost }: Measure, rise: number, labels: number[], settings: Settings): Split {
  const below = values.slice(0, rise).reverse();
  const above = values.slice(rise);
  const shares = (side: typeof values): number[] => {
    const found: number[] = [];
    for (const { index } of side)
      found[labels[index] as number] = (found[labels[index] as number] ?? 0) + 1 / side.length;
    return found;
  };
  const edge = (side: typeof values, other: typeof values): number => {
    const here = shares(side);
    const there = shares(other);
    const tells = (label: number): boolean => (here[label] ?? 0) > settings.branches.tellingRatio * (there[label] ?? 0);
    const telling = side.filter(({ index }) => tells(labels[index] as number));
    return (telling.length ? telling : side).slice(0, settings.tasksPerAction).at(-1)?.value ?? 0;
  };
  return {
    condition: atMost(between(below[0]?.value ?? 0, above[0]?.value ?? 0)),
    unsure: [edge(below, above), edge(above, below)],
    yes: below.map(({ index }) => index),
  };
}

function bestSplit({ cases, tests: all, measures }: Table, { labelsOf, settings }: Growing): Split | undefined {
  const { leastGain, choiceCost } = settings.branches;
  const names = labelsOf(cases);
  const kinds = [...new Set(names)];
  if (kinds.length < 2) return undefined;
  const labels = names.map((name) => kinds.indexOf(name));
  const gainOf = scorer(labels, kinds.length);
  const tests = all.filter(({ condition }) => !('rule' in condition) || kinds.includes(condition.rule));

  let found: Split | undefined;
  let highest = Math.max(leastGain, choiceCost * Math.log(tests.length + measures.length + 1));
  const counts = new Int32Array(kinds.length);
  const count = (index: number): void => {
    counts[labels[index] as number] = (counts[labels[index] as number] as number) + 1;
  };
  const offer = (gain: number, split: () => Split): void => {
    const offered = gain > highest + ROUNDING ? split() : undefined;
    if (!offered) return;
    // A literal that only a task or two shows is not kept.
    if (
      !spansTasks(
        offered.yes.map((index) => cases[index] as Case),
        settings.tasksPerAction,
      )
    )
      return;
    found = offered;
    highest = gain;
  };
  for (const test of tests) {
    counts.fill(0);
    for (const index of test.yes) count(index);
    offer(gainOf(counts, test.yes.length), () => test);
  }
  for (const measure of measures) {
    const { values } = measure;
    counts.fill(0);
    const limitCost = choiceCost * Math.log(new Set(values.map(({ value }) => value)).size);
    let rise = 0;
    let most = -Infinity;
    for (const [position, { value, index }] of values.slice(0, -1).entries()) {
      count(index);
      const gain = values[position + 1]?.value === value ? -Infinity : gainOf(counts, position + 1);
      if (gain <= most) continue;
      rise = position + 1;
      most = gain;
    }
    offer(most - limitCost, () => splitAt(measure, rise, labels, settings));
  }
  return found;
}

export function growTree(table: Table, growing: Growing, depth = 0): Tree {
  const split = depth < growing.settings.branches.deepest ? bestSplit(table, growing) : undefined;
  if (!split) return { cases: table.cases };
  const { yes, ...branch } = split;
  const holding = new Set(yes);
  const side = (holds: boolean): Tree =>
    growTree(
      narrow(table, (index) => holding.has(index) === holds, growing.settings),
      growing,
      depth + 1,
    );
  return { branch, yes: side(true), no: side(false) };
}

export function leavesOf(tree: Tree): Case[][] {
  return 'cases' in tree ? [tree.cases] : [...leavesOf(tree.yes), ...leavesOf(tree.no)];
}
