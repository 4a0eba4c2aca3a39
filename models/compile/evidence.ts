// Gathers a chain's evidence. Each case is predicted once, by a program that has not seen it, before it is learned from.

import { perform } from '../../runtime/core/chain/action.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { digest } from '../../runtime/core/digest.js';
import { groupBy, maxBy } from '../../runtime/core/group.js';
import { isExit } from '../../runtime/core/guard/check.js';
import { claimOf } from '../../runtime/core/guard/claim.js';
import { predict } from '../../runtime/core/guard/table.js';
import { own } from '../../runtime/core/json.js';
import type { VectorOf } from '../../runtime/core/meaning/meaning.js';
import type { Taken, Terms } from '../../runtime/core/messages/agreement.js';
import { agreementOf, readsAgree } from '../../runtime/core/messages/agreement.js';
import { callKey, toolsOf, turnKey } from '../../runtime/core/messages/identity.js';
import type { Call, Turn } from '../../runtime/core/messages/message.js';
import { Evaluator } from '../../runtime/core/operators/index.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { takenFrom, totalWeight } from '../case.js';
import type { Evidence, Point, Undecided } from '../certification/evidence.js';
import { lastTested } from '../certification/evidence.js';
import { progressAfter } from './schedule.js';

/** What it takes to judge a prediction. */
export interface Judge {
  terms: Terms;
  vectorOf: VectorOf;
  settings: Settings;
}

const callDigest = (call: Pick<Call, 'name' | 'args'>): string => digest(callKey(call), 10);

/** Each chain names its cases' runs by itself, so between chains a run is known by its first message. */
function readsOf({ calls }: Turn, { context: { userMessages } }: Case): Point['reads'] {
  const opening = digest(userMessages[0]?.text ?? '');
  return { calls: calls.map((call) => digest(opening + callKey(call), 10)), messages: userMessages.length };
}

/**
 * Adds what `program` predicts for those of the cases that have not been predicted yet. A read is a miss until its run has
 * made it: many runs never go on, and leaving those out would keep the hits and drop the misses.
 */
export function withPredictions(evidence: Evidence, program: Program, cases: Case[], judge: Judge): Evidence {
  const { terms, vectorOf, settings } = judge;
  const fresh = cases.filter(({ seq }) => seq > lastTested(evidence));
  const points = [...evidence.points];
  const undecided = [...(evidence.undecided ?? [])];
  let surprises = 0;
  /** For each read that has been predicted in a run, the highest confidence with which it was. */
  const surest = new Map<string, number>();
  for (const example of fresh) {
    const predicted = predict(program, example.context, settings);
    if (isExit(predicted)) {
      surprises += 1;
      continue;
    }
    const { seq, run, task, weight } = example;
    const { rule, turn, confidence } = predicted;
    const taken = takenFrom(example);
    const agreement = agreementOf(claimOf(program, predicted, example.context, vectorOf), taken, terms);
    const point: Point = {
      seq,
      run,
      task,
      weight,
      step: rule,
      tools: toolsOf(turn),
      confidence,
      correction: own(program.rules, rule)?.correction,
      agreed: agreement === 'agree',
    };
    const isRead = terms.kindOf(point.tools) === 'read';
    if (isRead && !turn.calls.some((call) => example.context.hasMade(callKey(call)))) {
      const read = `${run} ${rule} ${turnKey(turn)}`;
      // Wherever this prediction would be served, so would the earlier one, and then the run would not have come here.
      if (confidence <= (surest.get(read) ?? -1)) continue;
      surest.set(read, confidence);
      if (terms.match.reads === 'effect') point.reads = readsOf(turn, example);
    }
    const awaitsReads = agreement === 'unknown' && isRead;
    if (awaitsReads) undecided.push({ point, calls: turn.calls.map(callDigest) });
    const counts = agreement === 'agree' || agreement === 'differ' || awaitsReads;
    if (counts) points.push(point);
    if ((counts && !point.agreed) || confidence < settings.fits.sureEnough) surprises += 1;
  }
  return {
    ...evidence,
    points: points.slice(-settings.casesPerChain),
    undecided: undecided.slice(-settings.reads.mostUndecided),
    tested: fresh.at(-1)?.seq ?? evidence.tested,
    progress: progressAfter(evidence.progress, { cases: fresh.length, steps: totalWeight(fresh), surprises }),
  };
}

/** Looks again at the undecided predictions. `takenAt` gives the turns of a run from a step on, as they are known now. */
export function withLaterTurns(evidence: Evidence, takenAt: Map<number, Taken[]>, terms: Terms): Evidence {
  const { undecided: before = [] } = evidence;
  const points = evidence.points.filter(({ seq }) => !takenAt.has(seq));
  const undecided: Undecided[] = [];
  for (const { point, calls } of before) {
    const taken = takenAt.get(point.seq);
    const agreement = taken ? readsAgree(calls, taken, terms, callDigest) : 'moot';
    if (agreement === 'unknown') undecided.push({ point, calls });
    if (!taken || agreement === 'moot') continue;
    points.push({ ...point, agreed: agreement === 'agree' });
  }
  return { ...evidence, points: points.sort((a, b) => a.seq - b.seq), undecided };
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
