import { expect, test } from 'vitest';
import type { Point } from '../../models/certification/evidence.js';
import { confirmed } from '../../models/certification/imported.js';
import { policyFor } from '../../runtime/core/policy.js';
import { SETTINGS } from '../../runtime/core/settings.js';

const points = (name: string, length: number, changes: Partial<Point> = {}): Point[] =>
  Array.from({ length }, (_, seq) => ({
    seq,
    run: name + seq,
    task: name + seq,
    weight: 1,
    step: 'renew',
    tools: ['renew_copy'],
    confidence: 1,
    agreed: true,
    ...changes,
  }));

test.each<[string, Point[], number]>([
  ['enough live cases agree', points('live', 90), 500],
  ['too few are live', points('live', 60), 0],
  ['the live cases miss more than the budget', [...points('live', 90), ...points('miss', 1, { agreed: false })], 0],
  ['they are of another pool', points('live', 90, { tools: [] }), 0],
  ['they are of another step', points('live', 90, { step: 'other' }), 0],
  ['the log holds the live runs too', points('log', 90), 410],
])('where %s, so much of a log counts', (_, live, counted) => {
  expect(confirmed(points('log', 500), live, policyFor({}, ''), SETTINGS)).toHaveLength(counted);
});
