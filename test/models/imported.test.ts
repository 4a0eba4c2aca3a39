import { expect, test } from 'vitest';
import type { Point } from '../../models/certification/evidence.js';
import { withConfirmedLogs } from '../../models/certification/imported.js';
import { trialsOf } from '../../models/certification/trials.js';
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
  ['the log holds the live runs too', points('log', 90), 410],
])('where %s, so much of a log counts', (_, live, counted) => {
  const rule = { tools: ['renew_copy'], action: 'renew', trials: trialsOf(live), logged: trialsOf(points('log', 500)) };
  const pool = { name: 'write', kind: 'write', budget: 0.01 } as const;
  expect(withConfirmedLogs({ pool, members: [rule], settings: SETTINGS }).members[0].logged ?? []).toHaveLength(
    counted,
  );
});
