// Grows the branches of a chain: splits the cases for as long as a condition says more about their rule than chance would.

import type { Branch } from '../../runtime/core/chain/chain.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { spansTasks } from '../case.js';
import { Scorer } from './scorer.js';
import { between, type Measure, narrow, type Table, type Test } from './splits.js';

export type Tree = { branch: Branch; yes: Tree; no: Tree } | { cases: Case[] };

export interface Growing {
  /** Names the rule for each of some cases, or gives '' where there is none. */
  labelsOf(cases: Case[]): string[];
  settings: Settings;
}

type Split = Test & Branch;

/** Gains that differ by less than this are equal, and the plainer test stays. */
const ROUNDING = 1e-7;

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

/** The place among a number's values at which a limit gains most, less the cost of choosing that place. */
function bestRise({ values }: Measure, scorer: Scorer, { branches }: Settings): { rise: number; gain: number } {
  let best = { rise: 0, gain: -Infinity };
  let distinct = 1;
  scorer.clear();
  for (let position = 0; position < values.length - 1; position += 1) {
    const { value, index } = values[position] as Measure['values'][number];
    const gain = scorer.move(index);
    if (values[position + 1]?.value === value) continue;
    distinct += 1;
    if (gain > best.gain) best = { rise: position + 1, gain };
  }
  return { rise: best.rise, gain: best.gain - branches.choiceCost * Math.log(distinct) };
}

/** The limit on a number that says most about the labels, if any says something. */
export function bestLimit(measure: Measure, scorer: Scorer, settings: Settings): Test[] {
  const { rise, gain } = bestRise(measure, scorer, settings);
  return gain > 0 ? [splitAt(measure, rise, scorer.labels, settings)] : [];
}

function bestSplit({ cases, tests: all, measures }: Table, { labelsOf, settings }: Growing): Split | undefined {
  const { leastGain, choiceCost } = settings.branches;
  const names = labelsOf(cases);
  const kinds = new Set(names);
  if (kinds.size < 2) return undefined;

  const scorer = new Scorer(names);
  const tests = all.filter(({ condition }) => !('rule' in condition) || kinds.has(condition.rule));
  let found: Split | undefined;
  let highest = Math.max(leastGain, choiceCost * Math.log(tests.length + measures.length + 1));
  const offer = (gain: number, split: () => Split): void => {
    const offered = gain > highest + ROUNDING ? split() : undefined;
    const holding = offered?.yes.map((index) => cases[index] as Case) ?? [];
    // A literal that only a task or two shows is not kept.
    if (!spansTasks(holding, settings.tasksPerAction)) return;
    found = offered;
    highest = gain;
  };
  for (const test of tests) offer(scorer.gainOf(test.yes), () => test);
  for (const measure of measures) {
    const { rise, gain } = bestRise(measure, scorer, settings);
    offer(gain, () => splitAt(measure, rise, scorer.labels, settings));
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
