// Two kinds of cache: one that lives as long as its key, and one with a fixed size.

/** After `most` keys it starts afresh: that suits what is large, and is asked for in bursts. */
export function memoize<K extends object, V>(compute: (key: K) => V, most = Infinity): (key: K) => V {
  let [known, size] = [new WeakMap<K, V>(), 0];
  return (key) => {
    if (known.has(key)) return known.get(key) as V;
    const value = compute(key);
    if (size >= most) [known, size] = [new WeakMap(), 0];
    known.set(key, value);
    size += 1;
    return value;
  };
}

/** The same, for a function of an owner and further arguments that `keyOf` tells apart. */
export function memoizeWithin<K extends object, A extends unknown[], V>(
  keyOf: (...rest: NoInfer<A>) => unknown,
  compute: (owner: K, ...rest: A) => V,
  most = Infinity,
): (owner: K, ...rest: A) => V {
  const knownOf = memoize((_: K) => new Map<unknown, V>(), most);
  return (owner, ...rest) => {
    const [known, key] = [knownOf(owner), keyOf(...rest)];
    if (!known.has(key)) known.set(key, compute(owner, ...rest));
    return known.get(key) as V;
  };
}

/** Holds the newest entries up to a weight of `size` at least, and of about twice that at most. */
export class Recent<V> {
  readonly #size: number;
  #newer = new Map<string, V>();
  #older = new Map<string, V>();
  #weight = 0;

  constructor(size: number) {
    this.#size = size;
  }

  get(key: string): V | undefined {
    return this.#newer.get(key) ?? this.#older.get(key);
  }

  set(key: string, value: V, weight = 1): V {
    if (this.#weight >= this.#size) [this.#older, this.#newer, this.#weight] = [this.#newer, new Map(), 0];
    if (!this.#newer.has(key)) this.#weight += weight;
    this.#newer.set(key, value);
    return value;
  }

  /** An entry that is asked for counts as new. */
  obtain(key: string, compute: () => V, weight = 1): V {
    return this.#newer.get(key) ?? this.set(key, this.#older.get(key) ?? compute(), weight);
  }
}
