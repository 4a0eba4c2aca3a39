// What exported code gives back: a step with the checks that guard it, the choice of a step, or a reason to hand over.

import type { Json } from '../core/json.js';
import type { Stop } from './loop.js';

/** A call that has not been made yet. All calls of a step are checked before the first is made. */
export interface PlannedCall {
  tool: string;
  args: Json;
}

export type Guard =
  | { kind: 'familiar' }
  | { kind: 'after'; tools: string[] }
  | { kind: 'range'; name: string; range: [number, number] }
  | { kind: 'confidence'; threshold: number }
  | { kind: 'never'; stop: Stop };

export interface Step {
  /** The rule's id, under which its vocabularies and its certificate are kept. */
  id: string;
  /** A string is a reply in words. */
  does: PlannedCall | PlannedCall[] | string | { json: Json };
  guards: Guard[];
}

export function step(id: string, does: Step['does'], guards: Guard[]): Step {
  return { id, does, guards };
}

/** The words, fields and values of the run are among those that the step has been right on. */
export const familiarInput = (): Guard => ({ kind: 'familiar' });
export const calledBefore = (...tools: string[]): Guard => ({ kind: 'after', tools });
/** Every number at the named place of the run lies in the range, ends included. */
export const inRange = (name: string, low: number, high: number): Guard => ({
  kind: 'range',
  name,
  range: [low, high],
});
export const confidenceAtLeast = (threshold: number): Guard => ({ kind: 'confidence', threshold });
/** For a step that is never taken, and is there because a branch or the ranker asks about it. */
export const leftToFallback = (reason: string): Guard => ({ kind: 'never', stop: { reason } });

export type StepFunction<Run> = (run: Run) => Step | Stop;

export type Choice<Run> =
  { take: StepFunction<Run>; confidence: number } | { among: Record<string, StepFunction<Run>> } | Stop;

/** `confidence` is the share of the runs that came by this branch in which the step was right. */
export function take<Run>(chosen: StepFunction<Run>, confidence: number): Choice<Run> {
  return { take: chosen, confidence };
}

/** The chain's ranker scores the steps, which are given by their ids. The best one that passes its checks is taken. */
export function byRanker<Run>(among: Record<string, StepFunction<Run>>): Choice<Run> {
  return { among };
}

/** @deprecated Release 0.2 wrote this for `byRanker`. */
export const byVote: typeof byRanker = byRanker;

/** @deprecated Release 0.2 wrote this for `byRanker`. */
export function byClassifier<Run>(_classifier: string, among: Record<string, StepFunction<Run>>): Choice<Run> {
  return byRanker(among);
}

export function handOver(reason: string, detail?: string): Stop {
  return { reason, detail };
}
