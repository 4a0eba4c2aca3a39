// Two kinds of cache: one that lives as long as its key, and one with a fixed size.

export function memoize<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const known = new WeakMap<K, V>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as V;
  };
}

/** The same, for a function of an owner and further arguments that `keyOf` tells apart. */
export function memoizeWithin<K extends object, A extends unknown[], V>(
  keyOf: (...rest: NoInfer<A>) => unknown,
  compute: (owner: K, ...rest: A) => V,
): (owner: K, ...rest: A) => V {
  const knownOf = memoize((_: K) => new Map<unknown, V>());
  return (owner, ...rest) => {
    const [known, key] = [knownOf(owner), keyOf(...rest)];
    if (!known.has(key)) known.set(key, compute(owner, ...rest));
    return known.get(key) as V;
  };
}

/** Holds the newest `size` entries at least, and twice as many at most. */
export class Recent<V> {
  readonly #size: number;
  #newer = new Map<string, V>();
  #older = new Map<string, V>();

  constructor(size: number) {
    this.#size = size;
  }

  get(key: string): V | undefined {
    return this.#newer.get(key) ?? this.#older.get(key);
  }

  set(key: string, value: V): V {
    if (this.#newer.size >= this.#size) [this.#older, this.#newer] = [this.#newer, new Map()];
    this.#newer.set(key, value);
    return value;
  }

  obtain(key: string, compute: () => V): V {
    return this.get(key) ?? this.set(key, compute());
  }
}
