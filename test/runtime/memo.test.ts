import { expect, test } from 'vitest';
import { Recent } from '../../runtime/core/memo.js';

test('a bounded cache keeps what was used last, and computes an older entry again', () => {
  const computed = [];
  const cache = new Recent<number>(2);
  const double = (number) => cache.obtain(String(number), () => computed.push(number) && 2 * number);
  expect([1, 2, 1, 3, 3, 1, 2].map(double)).toEqual([2, 4, 2, 6, 6, 2, 4]);
  expect(computed).toEqual([1, 2, 3, 2]);
});
