// Input for fuzzing. `npm test` runs a few hundred seeded cases of each; `npm run fuzz` runs new ones for a while.
import fc from 'fast-check';

export const RUNS =
  process.env.MODE === 'fuzz' ? { numRuns: 1e9, interruptAfterTimeLimit: 20_000 } : { seed: 1, numRuns: 300 };

const KEYS = [
  '__proto__',
  'constructor',
  'prototype',
  'toString',
  'length',
  'type',
  'role',
  'content',
  'text',
  '0',
  '',
];
const PIECES = [
  ...`{ } [ ] ( ) ' " \\ , : - . @ / # & * ! | > ? % 0 7 1e9 -0 A-1 None True nan null key __proto__ İ 📦 字 Today 2026-02-30 9:99 PM Jan`.split(
    ' ',
  ),
  ...[' ', '  ', '\n', '\r\n', ': ', '- ', '\0', '\ud800', '\u2028', '\\x', '\t'],
];

export const text = fc
  .array(fc.constantFrom(...PIECES), { maxLength: 40, size: 'max' })
  .map((pieces) => pieces.join(''));
const value = fc.oneof(
  text,
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(null, [], {}, [null], [[]], -1, 1e300, true, ...KEYS, JSON.parse('{"__proto__": {"polluted": 1}}')),
);

function slotsOf(node: unknown): [object, string][] {
  if (typeof node !== 'object' || !node) return [];
  return Object.entries(node).flatMap(([key, child]) => [[node, key] as [object, string], ...slotsOf(child)]);
}

/** A good document with up to three places replaced, removed, or given an odd neighbour. */
export function mutated<T>(...documents: T[]): fc.Arbitrary<T> {
  const edit = fc.tuple(
    fc.nat(),
    fc.constantFrom('replace', 'replace', 'remove', 'add'),
    fc.constantFrom(...KEYS),
    value,
  );
  return fc
    .tuple(fc.constantFrom(...documents), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([document, edits]) => {
      const copy = JSON.parse(JSON.stringify(document));
      for (const [place, how, name, given] of edits) {
        const slots = slotsOf(copy);
        const [parent, key] = slots[place % slots.length] ?? [copy, Array.isArray(copy) ? '0' : name];
        const property = { value: structuredClone(given), enumerable: true, writable: true, configurable: true };
        if (how === 'remove') delete parent[key];
        else Object.defineProperty(parent, how === 'add' && !Array.isArray(parent) ? name : key, property);
      }
      return JSON.parse(JSON.stringify(copy));
    });
}

export const polluted = (): boolean => Object.keys(Object.prototype).length + Object.keys(Array.prototype).length > 0;
