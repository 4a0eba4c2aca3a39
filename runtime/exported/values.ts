// The operators of chains as plain functions, for exported code. Each asks the evaluator, so the two cannot differ.
// A function gives `undefined` where there is no value, or more than one, and passes an `undefined` on.

import type { Json, JsonObject, Path, ValueType } from '../core/json.js';
import { EvaluationContext, promptInput } from '../core/messages/context.js';
import { Evaluator, type Expr } from '../core/operators/index.js';
import type { Aggregate } from '../core/operators/lists.js';
import { all } from '../core/operators/operator.js';
import type { Style } from '../core/operators/text.js';

export type Value = Json | undefined;

/** A step needs a value that the run does not have. */
export class Unbound extends Error {}

export const constant = (value: Value): Expr => ({ kind: 'const', value: value as Json });

const withoutRequest = new Evaluator(new EvaluationContext(promptInput([], { text: '' }), []));
const evaluate = <T extends Json = Json>(expr: Expr) => withoutRequest.evaluate(expr) as T | undefined;

/** Hands the run over, as `unbound`, if there is no value. */
export function required<T>(value: T | undefined): T {
  if (value === undefined) throw new Unbound();
  return value;
}

/** Hands the run over, as `unbound`, unless the value is a list with an element. */
export function oneOrMore(value: Value): Json[] {
  return required(Array.isArray(value) && value.length ? value : undefined);
}

/** For an argument whose type only the run shows. Every call is checked against its tool's schema before it is made. */
export function bySchema<T>(value: unknown): T {
  return value as T;
}

function fieldOfType<T extends Json>(type: ValueType): (value: Value, ...path: Path) => T | undefined {
  return (value, ...path) => evaluate<T>({ kind: 'field', of: constant(value), path, type });
}

export const textAt = fieldOfType<string>('string');
export const numberAt = fieldOfType<number>('number');
export const booleanAt = fieldOfType<boolean>('boolean');
export const nullAt = fieldOfType<null>('null');
export const listAt = fieldOfType<Json[]>('list');
export const objectAt = fieldOfType<JsonObject>('object');
export const valueAt = fieldOfType<Json>('any');

function aggregate<T extends Json>(op: Aggregate['op']): (list: Value, ...by: Path) => T | undefined {
  return (list, ...by) => evaluate<T>({ kind: 'aggregate', op, list: constant(list), by });
}

export const countOf = aggregate<number>('count');
export const sumOf = aggregate<number>('sum');
export const least = aggregate<Json>('min');
export const greatest = aggregate<Json>('max');
export const sorted = aggregate<Json[]>('sort');
export const onlyOne = aggregate<Json>('only');

export function joined(list: Value, separator: string, last = separator): string | undefined {
  return evaluate({ kind: 'join', list: constant(list), separator, last });
}

export function mapped(list: Value, body: (item: Json) => Value): Json[] | undefined {
  const items = evaluate<Json[]>({ kind: 'map', list: constant(list), body: { kind: 'input', from: 'item' } });
  return all(items?.map((item) => body(item)));
}

/** The one element whose field at `path` equals the value. */
export function matching(list: Value, path: Path, value: Value): Value {
  return evaluate({ kind: 'match', list: constant(list), path, value: constant(value) });
}

export function lookUp(key: Value, table: [Json, Json][]): Value {
  return evaluate({ kind: 'lookup', key: constant(key), table });
}

type NumberStyle = 'number' | 'quantity' | 'negative';

export function formatted(value: Value, style: NumberStyle): number | undefined;
export function formatted(value: Value, style: Exclude<Style, NumberStyle>): string | undefined;
export function formatted(value: Value, style: Style): Value {
  return evaluate({ kind: 'format', style, of: constant(value) });
}

/** The tag of a template literal that has a value only if a string fills each of its slots. */
export function filled(texts: TemplateStringsArray, ...slots: Value[]): string | undefined {
  const parts = texts.flatMap((text, index) => (index ? [constant(slots[index - 1]), text] : [text]));
  return evaluate({ kind: 'template', parts });
}

export function listOf(...items: Value[]): Json[] | undefined {
  return all(items);
}

/** An object that has a value only if each field has one. Those named as `optional` are left out if they have none. */
export function objectOf(values: Record<string, Value>, ...optional: string[]): JsonObject | undefined {
  const fields = Object.entries(values).map(([name, value]) => ({
    name,
    value: constant(value),
    optional: optional.includes(name) || undefined,
  }));
  return evaluate({ kind: 'object', fields });
}

export function atMost(value: Value, limit: number): boolean {
  return typeof value === 'number' && value <= limit;
}

/** The ends are not included. */
export function between(value: Value, low: number, high: number): boolean {
  return typeof value === 'number' && value > low && value < high;
}
