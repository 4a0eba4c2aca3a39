// Turns a rule's points into trials, which are taken to be independent of each other.

import { sumBy } from '../../runtime/core/group.js';
import type { Point } from './evidence.js';

/** What one task showed of one rule. */
export interface Trial {
  seq: number;
  task: string;
  /** The lowest confidence among its steps. */
  confidence: number;
  /** How many of its steps were seen, and the share of those that missed. */
  steps: number;
  missed: number;
  /** How many steps it stands for, and the newest of them. */
  weight: number;
  lastSeq: number;
}

/** However few tasks there are, one that comes twice in a row is no new draw from them. */
const LEAST_GAP = 2;

/**
 * The passes of a loop miss together, and so do the repeats of a task that comes in a burst. So a task is a new trial
 * only when it returns after as many other runs as half of all the tasks seen, which is how a task drawn afresh does.
 */
export function trialsOf(points: Point[]): Trial[] {
  const trials: Trial[] = [];
  const latest = new Map<string, { trial: Trial; atRun: number }>();
  const runs = new Set<string>();
  const tasks = new Set<string>();
  for (const { seq, run, task, weight, agreed, confidence } of points) {
    const isNewRun = !runs.has(run);
    runs.add(run);
    tasks.add(task);
    // Steps of very different confidence are served at different thresholds, so they are kept apart.
    const key = `${Math.round(Math.log(1 - confidence))} ${task}`;
    let open = latest.get(key);
    if (!open || (isNewRun && runs.size - open.atRun >= Math.max(LEAST_GAP, tasks.size / 2))) {
      open = { trial: { seq, task, confidence, steps: 0, missed: 0, weight: 0, lastSeq: seq }, atRun: 0 };
      latest.set(key, open);
      trials.push(open.trial);
    }
    const { trial } = open;
    trial.steps += 1;
    open.atRun = runs.size;
    trial.missed += (Number(!agreed) - trial.missed) / trial.steps;
    trial.confidence = Math.min(trial.confidence, confidence);
    trial.weight += weight;
    trial.lastSeq = seq;
  }
  return trials;
}

export const sureOnes = (trials: Trial[], threshold: number): Trial[] =>
  trials.filter(({ confidence }) => confidence >= threshold);

export const sumMisses = (trials: Trial[]): number => sumBy(trials, ({ missed }) => missed);

export const countMisses = (trials: Trial[]): number => trials.filter(({ missed }) => missed).length;
