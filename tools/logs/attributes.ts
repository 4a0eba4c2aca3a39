// A span's attributes as one tree, whether they came flat, nested or in OTLP's typed form.

import { isObject, type Json, type JsonObject } from '../../runtime/core/json.js';
import { READING } from '../../runtime/core/settings.js';
import { field, listOf } from './fields.js';

function pairsOf(attributes: Json | undefined): [string, Json][] {
  if (!Array.isArray(attributes)) return isObject(attributes) ? Object.entries(attributes) : [];
  return attributes.map((pair) => [String(field(pair, 'key')), untyped(field(pair, 'value'))]);
}

function untyped(value: Json | undefined): Json {
  const [type = '', inner = null] = Object.entries(value ?? {})[0] ?? [];
  if (type.startsWith('array')) return listOf(field(inner, 'values')).map(untyped);
  if (type.startsWith('kvlist')) return Object.fromEntries(pairsOf(field(inner, 'values')));
  return type.startsWith('int') ? Number(inner) : inner;
}

/** `a.0.b` becomes a path. A list becomes an object with numbers for keys, whose values are in their order. */
export function treeOf(...lists: (Json | undefined)[]): JsonObject {
  const tree: JsonObject = Object.create(null);
  for (const [key, value] of lists.flatMap(pairsOf)) {
    const path = key.split('.', READING.maxNesting);
    const leaf = path.pop() as string;
    let node = tree;
    for (const name of path) {
      // Only nodes without a prototype are written to, so that `__proto__` is a key like any other.
      const inner = node[name];
      if (!isObject(inner) || Object.getPrototypeOf(inner))
        node[name] = Object.assign(Object.create(null), isObject(inner) && inner);
      node = node[name] as JsonObject;
    }
    node[leaf] ??= value;
  }
  return tree;
}
