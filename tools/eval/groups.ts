// Grouping, for the report.

/** The largest group first; of equals, the one that came first. */
export function groups<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const found = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!found.get(key)?.push(item)) found.set(key, [item]);
  }
  return new Map([...found].sort(([, a], [, b]) => b.length - a.length));
}
