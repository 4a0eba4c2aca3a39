import { expect, test } from 'vitest';
import { clusterOf } from '../../models/guard/cluster.js';
import { seeded } from '../../models/training/descent.js';
import { similarityTo } from '../../runtime/core/chain/support.js';
import { unpack } from '../../runtime/core/inference/packed.js';
import { SETTINGS } from '../../runtime/core/settings.js';

test('a cluster holds new vectors around each of its modes, and none from elsewhere', () => {
  const random = seeded(20_011);
  const around = (axis: number) => {
    const vector = Float32Array.from({ length: 16 }, (_, index) => Number(index === axis) + (random() - 0.5) / 5);
    const length = Math.hypot(...vector);
    return vector.map((value) => value / length);
  };
  const { centres, similarity } = clusterOf(
    Array.from({ length: 300 }, (_, index) => around(index % 3)),
    SETTINGS,
  );
  const inside = (axis: number) => similarityTo(centres.map(unpack), around(axis)) >= similarity;
  expect([0, 1, 2, 3, 4].map(inside)).toEqual([true, true, true, false, false]);
});
