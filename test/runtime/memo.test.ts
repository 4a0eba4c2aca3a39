import { expect, test } from 'vitest';
import { memoize, Recent } from '../../runtime/core/memo.js';

test('a bounded cache keeps what was used last, and computes an older entry again', () => {
  const computed = [];
  const cache = new Recent<number>(2);
  const double = (number) => cache.obtain(String(number), () => computed.push(number) && 2 * number);
  expect([1, 2, 1, 3, 3, 1, 2].map(double)).toEqual([2, 4, 2, 6, 6, 2, 4]);
  expect(computed).toEqual([1, 2, 3, 2]);
});

test('a memo with a limit starts afresh when it is full', () => {
  const computed = [];
  const nameOf = memoize(({ name }) => computed.push(name) && name, 2);
  const [a, b, c] = ['a', 'b', 'c'].map((name) => ({ name }));
  expect([a, b, a, c, c, a].map(nameOf).join('')).toBe('abacca');
  expect(computed.join('')).toBe('abca');
});
