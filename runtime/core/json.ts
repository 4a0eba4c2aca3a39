// JSON values: the only data that chains read and produce.
import * as z from 'zod';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };
export type Scalar = null | boolean | number | string;
export type Path = (string | number)[];
export type ValueType = 'string' | 'number' | 'boolean' | 'null' | 'list' | 'object' | 'any';

export const jsonSchema = z.custom<Json>((value) => value !== undefined);
export const pathSchema: z.ZodType<Path> = z.array(z.union([z.string(), z.int()]));

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isScalar(value: Json | undefined): value is Scalar {
  return value === null || (value !== undefined && typeof value !== 'object');
}

/** Whether a number is so long that parsing may have changed its last digits, as it does to an id of 19. */
export function isRounded(value: Json | undefined): boolean {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

export function typeOf(value: Json): ValueType {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'list' : (typeof value as ValueType);
}

export function parseJson(text: string): Json | undefined {
  // Throwing is slow, and most texts are words.
  if (!/^\s*([[{"\d-]|true|false|null)/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The same text for equal values, whatever the order of their keys. */
export function canonical(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  entries.sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${canonical(item)}`).join(',')}}`;
}

/** Whether two values are equal, whatever the order of their keys. */
export function same(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
  const keys = Object.keys(a);
  if (keys.length !== Object.keys(b).length || Array.isArray(a) !== Array.isArray(b)) return false;
  return keys.every((key) => Object.hasOwn(b, key) && same(a[key as never], b[key as never]));
}

/** A path as JavaScript would write it: `.order.items[0]`. */
export function printPath(path: Path): string {
  const isIdentifier = (key: string | number): boolean => typeof key === 'string' && /^[a-z_]\w*$/i.test(key);
  return path.map((key) => (isIdentifier(key) ? `.${key}` : `[${JSON.stringify(key)}]`)).join('');
}

/** Whether a key is data, such as a position or an id, and not the name of a field. */
export function isDataKey(key: string | number): boolean {
  return typeof key === 'number' || /\d{3}|@/.test(key);
}

/** A record's own entry: `constructor` and `__proto__` are keys like any other. */
export function own<T>(record: Record<string, T> | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Follows a path. A negative index counts from the end of a list. */
export function at(value: Json | undefined, path: Path): Json | undefined {
  let found = value;
  for (const key of path) {
    if (typeof key === 'number') found = Array.isArray(found) ? found.at(key) : undefined;
    else found = isObject(found) ? own(found, key) : undefined;
  }
  return found;
}

/** A list's elements, or the values of an object that is used as one (keyed by id). */
export function elements(value: Json | undefined): Json[] | undefined {
  if (Array.isArray(value)) return value;
  return isObject(value) ? Object.values(value) : undefined;
}

/** Every value inside another, itself first, each with its path. */
export function walk(value: Json, path: Path = [], found: [Path, Json][] = []): [Path, Json][] {
  found.push([path, value]);
  if (Array.isArray(value)) for (const [index, item] of value.entries()) walk(item, [...path, index], found);
  else if (isObject(value)) for (const [key, item] of Object.entries(value)) walk(item, [...path, key], found);
  return found;
}

export function mapStrings(value: Json, change: (text: string) => string): Json {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)]));
}
