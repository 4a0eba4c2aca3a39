// JSON values: the only data that chains read and produce.
import { hash } from 'node:crypto';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };
export type Scalar = null | boolean | number | string;
export type Path = (string | number)[];
export type ValueType = 'string' | 'number' | 'boolean' | 'null' | 'list' | 'object' | 'any';

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isScalar(value: Json | undefined): value is Scalar {
  return value === null || (value !== undefined && typeof value !== 'object');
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
export function same(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (typeof one !== 'object' || typeof other !== 'object' || !one || !other) return false;
  const keys = Object.keys(one);
  if (keys.length !== Object.keys(other).length || Array.isArray(one) !== Array.isArray(other)) return false;
  return keys.every((key) => Object.hasOwn(other, key) && same(one[key as never], other[key as never]));
}

export function digest(text: string, length = 20): string {
  return hash('sha256', text).slice(0, length);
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
