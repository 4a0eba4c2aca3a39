import { expect, test } from 'vitest';
import { memoize } from '../../runtime/core/memo.js';

test('a bounded memo keeps its newest keys, and computes an older one again', () => {
  const computed = [];
  const double = memoize(({ number }) => computed.push(number) && 2 * number, 2);
  const [one, two, three] = [1, 2, 3].map((number) => ({ number }));
  expect([one, two, one, three, three, one].map((key) => double(key))).toEqual([2, 4, 2, 6, 6, 2]);
  expect(computed).toEqual([1, 2, 3, 1]);
});
