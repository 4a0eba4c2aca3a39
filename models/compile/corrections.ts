// Corrects each rule's confidence by how its predictions have turned out. A fit sees only the cases that it learns from,
// so it is too sure where it has learned noise, and too unsure where a clean rule has few cases.

import type { Program } from '../../runtime/core/chain/chain.js';
import { groupBy, sumBy } from '../../runtime/core/group.js';
import { own } from '../../runtime/core/json.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Point } from '../certification/evidence.js';

const uncorrected = ({ confidence, correction = 1 }: Point): number => confidence ** (1 / correction);

function correctionFor(points: Point[], { corrections }: Settings): number {
  const { leastConfidence, newestPoints, priorMisses, least } = corrections;
  const telling = points.filter((point) => uncorrected(point) >= leastConfidence).slice(-newestPoints);
  const expected = sumBy(telling, (point) => 1 - uncorrected(point));
  const misses = telling.filter(({ agreed }) => !agreed).length;
  return Math.max(least, Number(((misses + priorMisses) / (expected + priorMisses)).toFixed(2)));
}

/**
 * Sets each rule's `correction`, and gives the points as that program would rate them. A point is only ever rated lower,
 * since raising those of the rules that were lucky would flatter the evidence.
 */
export function correct(program: Program, points: Point[], settings: Settings): Point[] {
  for (const [id, ofRule] of groupBy(points, ({ step }) => step)) {
    const rule = own(program.rules, id);
    const correction = correctionFor(ofRule, settings);
    if (rule && correction !== 1) rule.correction = correction;
  }
  return points.map((point) => {
    const correction = own(program.rules, point.step)?.correction ?? 1;
    const isLower = correction >= settings.corrections.leastRerating && correction > (point.correction ?? 1);
    return isLower ? { ...point, confidence: uncorrected(point) ** correction, correction } : point;
  });
}
