// Gathers a chain's evidence. Each case is predicted once, by a program that has not seen it, before it is learned from.

import { perform } from '../../runtime/core/chain/action.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { groupBy, maxBy } from '../../runtime/core/group.js';
import { isExit } from '../../runtime/core/guard/check.js';
import { predict } from '../../runtime/core/guard/table.js';
import { own } from '../../runtime/core/json.js';
import { compareTurns } from '../../runtime/core/messages/agreement.js';
import { toolsOf, turnKey } from '../../runtime/core/messages/identity.js';
import { Evaluator } from '../../runtime/core/operators/index.js';
import type { Pool } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import type { Evidence, Point } from '../certification/evidence.js';
import { lastTested } from '../certification/evidence.js';
import { progressAfter } from './schedule.js';

type PoolOf = (tools: string[]) => Pool;

function pointOf(program: Program, example: Case, settings: Settings, poolOf?: PoolOf): Point | undefined {
  const predicted = predict(program, example.context, settings);
  if (isExit(predicted)) return undefined;
  const { seq, run, task, weight } = example;
  const { rule, turn, confidence } = predicted;
  const agreed = compareTurns(turn, example.turn, poolOf?.(toolsOf(turn)).kind) === 'agree';
  return { seq, run, task, weight, step: rule, tools: toolsOf(turn), confidence, agreed };
}

/** Adds what `program` predicts for those of the cases that have not been predicted yet. */
export function withPredictions(
  evidence: Evidence,
  program: Program,
  cases: Case[],
  settings: Settings,
  poolOf?: PoolOf,
): Evidence {
  const fresh = cases.filter(({ seq }) => seq > lastTested(evidence));
  const points = fresh.flatMap((example) => pointOf(program, example, settings, poolOf) ?? []);
  const foreseen = points.filter(({ agreed, confidence }) => agreed && confidence >= settings.fits.sureEnough);
  return {
    ...evidence,
    points: [...evidence.points, ...points].slice(-settings.casesPerChain),
    tested: fresh.at(-1)?.seq ?? evidence.tested,
    progress: progressAfter(evidence.progress, { cases: fresh.length, surprises: fresh.length - foreseen.length }),
  };
}

function answerOf(program: Program, rule: string, { context }: Case): string | undefined {
  const action = own(program.rules, rule)?.action;
  const turn = action && perform(action, new Evaluator(context, program.models));
  return turn && turnKey(turn);
}

/** The rule of `next` that gives the same answers as one that is gone, on nearly all of that one's newest cases. */
function successorOf(rule: string, cases: Case[], last: Program, next: Program, { fits }: Settings): string {
  const answers = cases.slice(-fits.casesCompared).map((example) => ({ example, key: answerOf(last, rule, example) }));
  const rivals = Object.keys(next.rules).map((id) => ({
    id,
    alike: answers.filter(({ example, key }) => key !== undefined && answerOf(next, id, example) === key).length,
  }));
  const best = maxBy(rivals, ({ alike }) => alike);
  return best?.alike && best.alike >= fits.successorShare * answers.length ? best.id : '';
}

/**
 * The points as they count for a new program. A rule's id changes with its expressions, so one that is gone hands its
 * record to its successor. The points of cases that were retired or removed are dropped.
 */
export function carriedOver(points: Point[], cases: Case[], last: Program, next: Program, settings: Settings): Point[] {
  const caseAt = new Map(cases.map((example) => [example.seq, example]));
  const oldest = cases[0]?.seq ?? 0;
  const kept = points.filter(({ seq }) => caseAt.has(seq) || seq < oldest);
  const orphans = kept.filter(({ step }) => step && !own(next.rules, step));
  const successors = new Map<string, string>();
  for (const [rule, ofRule] of groupBy(orphans, ({ step }) => step)) {
    const predicted = ofRule.flatMap(({ seq }) => caseAt.get(seq) ?? []);
    successors.set(rule, successorOf(rule, predicted, last, next, settings));
  }
  return kept.map((point) => ({ ...point, step: successors.get(point.step) ?? point.step }));
}

/** Disowns what earlier versions taught a rule, if this version's model often answers otherwise where the rule is sure. */
export function withDoubtsNoted(evidence: Evidence, inherited: Case[], { fits }: Settings): Evidence {
  if (!inherited.length) return evidence;
  const isInherited = new Set(inherited.map(({ seq }) => seq));
  const disowned = new Set(evidence.disowned);
  const sure = evidence.points.filter(({ confidence }) => confidence >= fits.sureEnough);
  for (const [rule, points] of groupBy(sure, ({ step }) => step)) {
    const misses = points.filter(({ agreed }) => !agreed).length;
    if (misses < fits.missesToDisown || misses < fits.shareToDisown * points.length) continue;
    for (const seq of own(evidence.members, rule) ?? []) if (isInherited.has(seq)) disowned.add(seq);
  }
  return { ...evidence, disowned: [...disowned] };
}
