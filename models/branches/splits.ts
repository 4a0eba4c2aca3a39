// Turns the facts of some cases into the tests that tell them apart, for trees and juries to choose from.
import type { Condition } from '../../runtime/core/chain/condition.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import type { Rule } from '../synthesis/cover.js';
import { factsOf } from '../synthesis/facts.js';

export interface Test {
  condition: Condition;
  /** The positions of the cases in which it holds. */
  yes: number[];
}

/** A number that several cases have, from the lowest. */
export interface Measure {
  values: { value: number; index: number }[];
  atMost(limit: number): Condition;
}

/** The number with the fewest digits near the middle of a gap. */
export function between(low: number, high: number): number {
  const roundings = Array.from({ length: 15 }, (_, digits) => Number(((low + high) / 2).toPrecision(digits + 1)));
  return roundings.find((number) => number >= low && number < high) ?? low;
}

/** Some cases, and the tests that part them, the plainest first. */
export interface Table {
  cases: Case[];
  tests: Test[];
  measures: Measure[];
}

function tidied({ cases, tests, measures }: Table): Table {
  return {
    cases,
    tests: tests.filter(({ yes }) => yes.length >= SETTINGS.tasksPerAction && yes.length < cases.length),
    measures: measures.filter(({ values }) => values[0]?.value !== values.at(-1)?.value),
  };
}

/** The table of the cases whose position `keeps` accepts. */
export function narrow({ cases, tests, measures }: Table, keeps: (index: number) => boolean): Table {
  const kept: Case[] = [];
  const moved = Int32Array.from(cases, (one, index) => (keeps(index) ? kept.push(one) - 1 : -1));
  const movedTo = (index: number): number => moved[index] as number;
  const stays = (index: number): boolean => movedTo(index) >= 0;
  return tidied({
    cases: kept,
    tests: tests.map(({ condition, yes }) => ({ condition, yes: yes.filter(stays).map(movedTo) })),
    measures: measures.map(({ values, atMost }) => ({
      values: values.filter(({ index }) => stays(index)).map(({ value, index }) => ({ value, index: movedTo(index) })),
      atMost,
    })),
  });
}

export function tableOf(cases: Case[], rules: Rule[]): Table {
  const where = (holds: (one: Case) => boolean): number[] => [...cases.keys()].filter((i) => holds(cases[i] as Case));
  const ofRules = (['resolves', 'repeats'] as const).flatMap((kind) =>
    rules.flatMap(({ id, [kind]: holds }): Test[] =>
      holds ? [{ condition: { kind, step: id }, yes: where(holds) }] : [],
    ),
  );
  const tests = new Map<string, Test>();
  const measures = new Map<string, Measure>();
  for (const [index, { scene }] of cases.entries()) {
    const { conditions, numbers } = factsOf(scene);
    for (const { key, condition } of conditions) {
      const test = tests.get(key);
      if (test) test.yes.push(index);
      else tests.set(key, { condition, yes: [index] });
    }
    for (const { key, value, atMost } of numbers) {
      if (!measures.has(key)) measures.set(key, { values: [], atMost });
      measures.get(key)?.values.push({ value, index });
    }
  }
  for (const { values } of measures.values()) values.sort((a, b) => a.value - b.value);
  return tidied({ cases, tests: [...ofRules, ...tests.values()], measures: [...measures.values()] });
}
