// What the trainers share: which features to keep, and the order and pace of gradient descent.

/** The features that at least `leastTasks` tasks show. */
export function sharedFeatures<Example extends { task: string }>(
  examples: Example[],
  featuresOf: (example: Example) => Iterable<string>,
  leastTasks: number,
): string[] {
  const tasks = new Map<string, string[]>();
  for (const example of examples) {
    for (const feature of featuresOf(example)) {
      const seen = tasks.get(feature);
      if (!seen) tasks.set(feature, [example.task]);
      else if (seen.length < leastTasks && !seen.includes(example.task)) seen.push(example.task);
    }
  }
  return [...tasks].flatMap(([feature, seen]) => (seen.length >= leastTasks ? [feature] : []));
}

const MODULUS = 2 ** 31 - 1;

/** Numbers between 0 and 1 that are the same for the same seed: the Park–Miller generator. */
export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    // This is the remainder, which `%` is many times slower to give for a number of over 32 bits.
    const product = state * 48271;
    state = product - Math.floor(product / MODULUS) * MODULUS;
    return state / MODULUS;
  };
}

/** Calls `learn` on each example `epochs` times, in shuffled order. `pace` falls from 1 to 0. */
export function descend<Example>(
  examples: Example[],
  epochs: number,
  random: () => number,
  learn: (example: Example, pace: number, epoch: number) => void,
): void {
  const order = [...examples];
  let done = 0;
  for (let epoch = 0; epoch < epochs; epoch += 1) {
    for (let i = order.length - 1; i > 0; i -= 1) {
      const j = Math.floor(random() * (i + 1));
      [order[i], order[j]] = [order[j] as Example, order[i] as Example];
    }
    for (const example of order) {
      learn(example, 1 - done / (epochs * order.length), epoch);
      done += 1;
    }
  }
}

export function add(values: Float32Array | Float64Array, index: number, amount: number): void {
  values[index] = (values[index] as number) + amount;
}
