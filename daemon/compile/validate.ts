// Compiles a chain, and gathers its evidence by predicting each case without its answer.
import { perform } from '../../runtime/chain/action.js';
import type { Program } from '../../runtime/chain/chain.js';
import { predict } from '../../runtime/chain/predict.js';
import { type Json, own } from '../../runtime/json.js';
import { contextFor } from '../../runtime/operators/index.js';
import { SETTINGS } from '../../runtime/settings.js';
import { type Kind, toolsOf, turnKey } from '../../runtime/step.js';
import type { Evidence, Point } from '../certify/evidence.js';
import { type Case, groupBy } from './case.js';
import { Synthesis } from './cover.js';
import { fitProgram } from './program.js';

export interface Compiled {
  program: Program;
  evidence: Evidence;
  borrowed: boolean;
}

export interface Lesson {
  anchor: string;
  cases: Case[];
  /** The values that the tools' schemas name. */
  listed: Set<Json>;
  kindOf(tools: string[]): Kind;
  /** The program that a neighbouring version has for this anchor. */
  neighbour?: Program;
}

/** `predictorOf` gives a program that was fitted without the case's task. Its answers are credited to `program`. */
function gather(program: Program, cases: Case[], predictorOf: (one: Case) => Program): Point[] {
  const gives = (id: string, one: Case, key: string): boolean => {
    const step = own(program.steps, id);
    const turn = step && perform(step.action, contextFor(one.scene, program.models));
    return turn !== undefined && turnKey(turn) === key;
  };
  const counted = new Set<string>();
  const points: Point[] = [];
  for (const one of cases) {
    const predicted = predict(predictorOf(one), one.scene);
    if ('reason' in predicted) continue;
    const key = turnKey(predicted.turn);
    const tools = toolsOf(predicted.turn);
    // An answer that no step of the final program gives still counts in its pool: leaving it out would hide misses.
    const step = own(program.steps, predicted.step)
      ? predicted.step
      : (Object.keys(program.steps).find((id) => gives(id, one, key)) ?? '');
    if (counted.has(`${step} ${one.run}`)) continue;
    counted.add(`${step} ${one.run}`);
    const { seq, task, weight } = one;
    points.push({ seq, task, weight, step, tools, confidence: predicted.confidence, agreed: key === one.key });
  }
  return points;
}

/** A miss takes back what several agreements earn. */
const MISS_COST = 10;
const worth = (points: Point[]): number => points.reduce((sum, { agreed }) => sum + (agreed ? 1 : -MISS_COST), 0);

export function compile({ anchor, cases, listed, kindOf, neighbour }: Lesson): Compiled {
  const synthesis = new Synthesis(anchor, listed);
  const programOf = (some: Case[]): Program => fitProgram(some, synthesis, kindOf).program;
  const { program, rules } = fitProgram(cases, synthesis, kindOf);
  const folds = new Map(
    [...new Set(cases.map(({ task }) => task))].map((task, index) => [task, index % SETTINGS.folds]),
  );
  const predictors = Array.from({ length: SETTINGS.folds }, (_, fold) =>
    Object.keys(program.steps).length ? programOf(cases.filter(({ task }) => folds.get(task) !== fold)) : program,
  );
  const points = gather(program, cases, ({ task }) => predictors[folds.get(task) ?? 0] as Program);
  const inShadow = neighbour ? gather(neighbour, cases, () => neighbour) : [];
  if (neighbour && worth(inShadow) > Math.max(0, worth(points))) {
    const agreeing = groupBy(
      inShadow.filter(({ agreed }) => agreed),
      ({ step }) => step,
    );
    const members = Object.fromEntries([...agreeing].map(([step, its]) => [step, its.map(({ seq }) => seq)]));
    return { program: neighbour, evidence: { points: inShadow, members }, borrowed: true };
  }
  const members = Object.fromEntries(
    rules.map(({ id, explains }) => [id, cases.filter(explains).map(({ seq }) => seq)]),
  );
  return { program, evidence: { points, members }, borrowed: false };
}
