import { expect, test } from 'vitest';
import { Queue } from '../../models/embedder/queue.js';

test('the earliest deadline goes first, even in the middle of a long text', () => {
  const queue = new Queue(10);
  queue.add('word '.repeat(400), Infinity);
  const long = queue.next(0);
  expect(long.add(Float32Array.of(1, 0))).toBeUndefined();
  queue.add('compared', 3000);
  queue.add('awaited', 250);
  for (const text of ['awaited', 'compared']) {
    expect(queue.next(0).text).toBe(text);
    queue.finish(queue.next(0), undefined);
  }
  expect(queue.next(0)).toBe(long);
});

test('a text that is asked for twice is one job', () => {
  const queue = new Queue(10);
  expect(queue.add('same', 250)).toBe(queue.add('same', Infinity));
});

test('a text is dropped at its deadline, unless the compiler wants it too', async () => {
  const queue = new Queue(10);
  const late = queue.add('late', 250);
  queue.add('wanted', 250);
  queue.add('wanted', Infinity);
  expect(queue.next(300).text).toBe('wanted');
  expect(await late).toBeUndefined();
});

test('a full queue refuses the least pressing text', async () => {
  const queue = new Queue(2);
  const [compared] = [queue.add('compared', 3000), queue.add('first', 250), queue.add('second', 260)];
  expect(await compared).toBeUndefined();
  expect(queue.next(0).text).toBe('first');
});
