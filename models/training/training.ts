// What the trainers share: which features to keep, and the order and pace of gradient descent.
import { SETTINGS } from '../../runtime/core/settings.js';

/** The features that several tasks show. One that a single task shows predicts nothing, and may be personal. */
export function sharedFeatures<E extends { task: string }>(
  examples: E[],
  featuresOf: (example: E) => Iterable<string>,
): string[] {
  const tasks = new Map<string, string[]>();
  for (const example of examples) {
    for (const feature of featuresOf(example)) {
      const seen = tasks.get(feature);
      if (!seen) tasks.set(feature, [example.task]);
      else if (seen.length < SETTINGS.tasksPerWord && !seen.includes(example.task)) seen.push(example.task);
    }
  }
  return [...tasks].flatMap(([feature, seen]) => (seen.length >= SETTINGS.tasksPerWord ? [feature] : []));
}

/** Numbers between 0 and 1 that are the same every time, so that the same cases give the same chain. */
export function seeded(): () => number {
  let state = 20_011;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

/** Calls `learn` on each example `epochs` times, in an order that is shuffled but always the same. `pace` falls from 1 to 0. */
export function descend<E>(examples: E[], epochs: number, learn: (example: E, pace: number) => void): void {
  const order = [...examples];
  const random = seeded();
  let done = 0;
  for (let epoch = 0; epoch < epochs; epoch += 1) {
    for (let i = order.length - 1; i > 0; i -= 1) {
      const j = Math.floor(random() * (i + 1));
      [order[i], order[j]] = [order[j] as E, order[i] as E];
    }
    for (const example of order) learn(example, 1 - done++ / (epochs * order.length));
  }
}

export function add(values: Float32Array | Float64Array, index: number, amount: number): void {
  values[index] = (values[index] as number) + amount;
}
