// Compiles a chain, and gathers its evidence by predicting each case without its answer.
import { perform } from '../../runtime/core/chain/action.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { groupBy } from '../../runtime/core/group.js';
import { predict } from '../../runtime/core/guard/predict.js';
import { type Json, own } from '../../runtime/core/json.js';
import { toolsOf, turnKey } from '../../runtime/core/messages/message.js';
import { contextFor } from '../../runtime/core/operators/index.js';
import type { Pool } from '../../runtime/core/policy.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import type { Evidence, Point } from '../certification/evidence.js';
import { Synthesis } from '../synthesis/cover.js';
import { type Fitted, fitProgram } from './program.js';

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
  poolOf(tools: string[]): Pool;
  /** What the chain's last compile gave, unless cases have been retired since. */
  last?: Pick<Compiled, 'program' | 'evidence'>;
  /** The program that a neighbouring version has for this anchor. */
  neighbour?: Program;
  /** A program that an operator has fixed. It was made from none of the cases. */
  pinned?: Program;
}

/** `predictorOf` gives a program that was fitted without the case's task. Its answers are credited to `program`. */
function gather(program: Program, cases: Case[], predictorOf: (one: Case) => Program): Point[] {
  const gives = (id: string, one: Case, key: string): boolean => {
    const step = own(program.steps, id);
    const turn = step && perform(step.action, contextFor(one.scene, program.models));
    return turn !== undefined && turnKey(turn) === key;
  };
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
    const { seq, run, task, weight } = one;
    points.push({ seq, run, task, weight, step, tools, confidence: predicted.confidence, agreed: key === one.key });
  }
  return points;
}

/** A miss takes back what several agreements earn. */
const MISS_COST = 10;
/** A point that is too unsure ever to be served is worth nothing either way. */
const SURE_ENOUGH = 0.8;
const worth = (points: Point[]): number =>
  points.reduce((sum, { agreed, confidence }) => sum + (confidence < SURE_ENOUGH ? 0 : agreed ? 1 : -MISS_COST), 0);

const SMALL_CHANGE = 0.02;

/** A large chain that has kept its steps needs no folds: its last program has not seen the cases that came since. */
function carriedOver({ program, rules }: Fitted, { cases, last }: Lesson): Omit<Evidence, 'members'> | undefined {
  if (!last || cases.length < SETTINGS.casesForShadow) return undefined;
  const { points, validated, through } = last.evidence;
  const stale = cases.filter(({ seq }) => seq > validated).length > cases.length / 2;
  const added = rules.filter(({ id }) => !own(last.program.steps, id));
  const changed = cases.filter((one) => added.some(({ explains }) => explains(one))).length;
  if (stale || changed > SMALL_CHANGE * cases.length) return undefined;
  const present = new Set(cases.map(({ seq }) => seq));
  const fresh = cases.filter(({ seq }) => seq > through);
  return {
    points: [...points.filter(({ seq }) => present.has(seq)), ...gather(program, fresh, () => last.program)],
    validated,
    through: cases.at(-1)?.seq ?? through,
  };
}

/**
 * A task's first run is predicted by a program that has seen nothing of the task. Its repeats fall in the other folds,
 * where the task is known, as it will be when it comes again.
 */
function crossValidated(program: Program, cases: Case[], learn: (some: Case[]) => Program): Omit<Evidence, 'members'> {
  const { folds } = SETTINGS;
  const foldOfTask = new Map<string, number>();
  const foldOfRun = new Map<string, number>();
  for (const [task, its] of groupBy(cases, ({ task }) => task)) {
    const home = foldOfTask.size % folds;
    foldOfTask.set(task, home);
    for (const [repeat, run] of [...new Set(its.map(({ run }) => run))].entries())
      foldOfRun.set(run, repeat ? (home + 1 + (repeat % (folds - 1))) % folds : home);
  }
  const predictors = Array.from({ length: folds }, (_, fold) => {
    const others = cases.filter(({ task, run }) => foldOfTask.get(task) !== fold && foldOfRun.get(run) !== fold);
    return Object.keys(program.steps).length ? learn(others) : program;
  });
  const through = cases.at(-1)?.seq ?? 0;
  const points = gather(program, cases, ({ run }) => predictors[foldOfRun.get(run) ?? 0] as Program);
  return { points, validated: through, through };
}

/** The evidence for a program that has seen none of the cases. */
function tested(program: Program, cases: Case[]): Evidence {
  const points = gather(program, cases, () => program);
  const agreeing = groupBy(
    points.filter(({ agreed }) => agreed),
    ({ step }) => step,
  );
  const members = Object.fromEntries([...agreeing].map(([step, its]) => [step, its.map(({ seq }) => seq)]));
  const through = cases.at(-1)?.seq ?? 0;
  return { points, members, validated: through, through };
}

export function compile(lesson: Lesson): Compiled {
  const { anchor, cases, listed, poolOf, neighbour, pinned } = lesson;
  if (pinned) return { program: pinned, evidence: tested(pinned, cases), borrowed: false };
  const synthesis = new Synthesis(anchor, listed);
  const { program, rules } = fitProgram(cases, synthesis, poolOf);
  const evidence =
    carriedOver({ program, rules }, lesson) ??
    crossValidated(program, cases, (some) => fitProgram(some, synthesis, poolOf).program);
  const inShadow = neighbour && tested(neighbour, cases);
  if (inShadow && worth(inShadow.points) > Math.max(0, worth(evidence.points)))
    return { program: neighbour, evidence: inShadow, borrowed: true };
  const members = Object.fromEntries(
    rules.map(({ id, explains }) => [id, cases.filter(explains).map(({ seq }) => seq)]),
  );
  return { program, evidence: { ...evidence, members }, borrowed: false };
}
