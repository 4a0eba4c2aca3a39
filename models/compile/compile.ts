// Compiles a chain, and gathers its evidence by predicting each case without its answer.

import { perform } from '../../runtime/core/chain/action.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { append, groupBy, sumBy } from '../../runtime/core/group.js';
import { isExit } from '../../runtime/core/guard/check.js';
import type { Prediction } from '../../runtime/core/guard/predict.js';
import { predict } from '../../runtime/core/guard/table.js';
import type { Json } from '../../runtime/core/json.js';
import { own } from '../../runtime/core/json.js';
import { compareTurns } from '../../runtime/core/messages/agreement.js';
import type { Anchor } from '../../runtime/core/messages/anchor.js';
import { toolsOf, turnKey } from '../../runtime/core/messages/identity.js';
import { Evaluator } from '../../runtime/core/operators/index.js';
import type { Pool } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import { wordsOf } from '../../runtime/core/text/tokens.js';
import type { Case } from '../case.js';
import type { Evidence, Point } from '../certification/evidence.js';
import { Synthesis } from '../synthesis/synthesis.js';
import { sharedFeatures } from '../training/descent.js';
import type { Fitted } from './program.js';
import { fitProgram } from './program.js';

export interface Compiled {
  program: Program;
  evidence: Evidence;
  /** Whether the program is the neighbouring version's. */
  borrowed: boolean;
}

/** All that one chain is compiled from. */
export interface TrainingSet {
  anchor: Anchor;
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

type Predictions = Omit<Evidence, 'members'>;

/** Whether the messages are open text. Where nearly every word recurs, words alone tell them apart. */
export function needsEmbeddings(cases: Case[], settings: Settings): boolean {
  const { casesForEmbedding, openShare } = settings.classifier;
  const shared = new Set(sharedFeatures(cases, ({ context }) => wordsOf(context.message), settings.tasksPerWord));
  const novel = cases.filter(({ context }) => [...wordsOf(context.message)].some((word) => !shared.has(word)));
  return cases.length >= casesForEmbedding && novel.length > openShare * cases.length;
}

/** The rule of `program` that gives a predicted turn. If there is none, the miss or the hit still counts in its pool. */
function ruleGiving(program: Program, predicted: Prediction, { context }: Case): string {
  if (own(program.rules, predicted.rule)) return predicted.rule;
  const key = turnKey(predicted.turn);
  for (const [id, { action }] of Object.entries(program.rules)) {
    const turn = perform(action, new Evaluator(context, program.models));
    if (turn && turnKey(turn) === key) return id;
  }
  return '';
}

/** `predictorOf` gives a program that was fitted without the case. Its answers are credited to `program`. */
function gather(program: Program, cases: Case[], predictorOf: (example: Case) => Program, settings: Settings): Point[] {
  const points: Point[] = [];
  for (const example of cases) {
    const predicted = predict(predictorOf(example), example.context, settings);
    if (isExit(predicted)) continue;
    const { seq, run, task, weight } = example;
    const step = ruleGiving(program, predicted, example);
    const agreed = compareTurns(predicted.turn, example.turn) === 'agree';
    points.push({
      seq,
      run,
      task,
      weight,
      step,
      tools: toolsOf(predicted.turn),
      confidence: predicted.confidence,
      agreed,
    });
  }
  return points;
}

/** A large chain that has kept its rules needs no folds: its last program has not seen the cases that came since. */
function carriedOver(
  { program, hypotheses }: Fitted,
  { cases, last }: TrainingSet,
  settings: Settings,
): Predictions | undefined {
  const { casesForShadow, staleShare, smallChange } = settings.evidence;
  if (!last || cases.length < casesForShadow) return undefined;
  const { points, validated, through } = last.evidence;
  const stale = cases.filter(({ seq }) => seq > validated).length > staleShare * cases.length;
  const added = hypotheses.filter(({ id }) => !own(last.program.rules, id));
  const changed = cases.filter((example) => added.some(({ explains }) => explains(example))).length;
  if (stale || changed > smallChange * cases.length) return undefined;
  const present = new Set(cases.map(({ seq }) => seq));
  const fresh = gather(
    program,
    cases.filter(({ seq }) => seq > through),
    () => last.program,
    settings,
  );
  return {
    points: [...points.filter(({ seq }) => present.has(seq)), ...fresh],
    validated,
    through: cases.at(-1)?.seq ?? through,
  };
}

/**
 * A task's first run is predicted by a program that has seen nothing of the task. Its repeats fall in the other folds,
 * where the task is known, as it will be when it comes again.
 */
function crossValidated(
  program: Program,
  cases: Case[],
  learn: (training: Case[]) => Program,
  settings: Settings,
): Predictions {
  const { folds } = settings.evidence;
  const foldOfTask = new Map<string, number>();
  const foldOfRun = new Map<string, number>();
  for (const [task, ofTask] of groupBy(cases, ({ task }) => task)) {
    const home = foldOfTask.size % folds;
    foldOfTask.set(task, home);
    for (const [repeat, run] of [...new Set(ofTask.map(({ run }) => run))].entries()) {
      foldOfRun.set(run, repeat ? (home + 1 + (repeat % (folds - 1))) % folds : home);
    }
  }
  const predictors = Array.from({ length: folds }, (_, fold) => {
    const others = cases.filter(({ task, run }) => foldOfTask.get(task) !== fold && foldOfRun.get(run) !== fold);
    return Object.keys(program.rules).length ? learn(others) : program;
  });
  const through = cases.at(-1)?.seq ?? 0;
  const points = gather(program, cases, ({ run }) => predictors[foldOfRun.get(run) ?? 0] as Program, settings);
  return { points, validated: through, through };
}

/** The evidence for a program that has seen none of the cases. */
function tested(program: Program, cases: Case[], settings: Settings): Evidence {
  const points = gather(program, cases, () => program, settings);
  const members = new Map<string, number[]>();
  for (const { step, seq, agreed } of points) if (agreed) append(members, step, seq);
  const through = cases.at(-1)?.seq ?? 0;
  return { points, members: Object.fromEntries(members), validated: through, through };
}

function worth({ points }: Predictions, { evidence }: Settings): number {
  const sure = points.filter(({ confidence }) => confidence >= evidence.sureEnough);
  return sumBy(sure, ({ agreed }) => (agreed ? 1 : -evidence.missCost));
}

export function compile(training: TrainingSet, settings: Settings): Compiled {
  const { anchor, cases, listed, poolOf, neighbour, pinned } = training;
  if (pinned) return { program: pinned, evidence: tested(pinned, cases, settings), borrowed: false };
  const synthesis = new Synthesis(anchor, listed, settings);
  const fitted = fitProgram(cases, synthesis, poolOf);
  const { program, hypotheses } = fitted;
  const predictions =
    carriedOver(fitted, training, settings) ??
    crossValidated(program, cases, (others) => fitProgram(others, synthesis, poolOf).program, settings);

  const inShadow = neighbour && tested(neighbour, cases, settings);
  if (inShadow && worth(inShadow, settings) > Math.max(0, worth(predictions, settings))) {
    return { program: neighbour, evidence: inShadow, borrowed: true };
  }
  const members = Object.fromEntries(
    hypotheses.map(({ id, explains }) => [id, cases.filter(explains).map(({ seq }) => seq)]),
  );
  return { program, evidence: { ...predictions, members }, borrowed: false };
}
