// The expressions that chains are made of: plain data, tagged by `kind`, with one file for each.
import * as z from 'zod';
import type { Json, ValueType } from '../json.js';
import type { Scene } from '../messages/context.js';
import { type Aggregate, aggregate } from './aggregate.js';
import { type ArrayOf, array } from './array.js';
import { type Class, messageClass } from './class.js';
import { type Const, constant } from './const.js';
import { type DateFrom, date } from './date.js';
import { type Field, field } from './field.js';
import { type Format, format } from './format.js';
import { type Input, input } from './input.js';
import { type Join, join } from './join.js';
import { type Lookup, lookup } from './lookup.js';
import { type MapOver, map } from './map.js';
import { type Match, match } from './match.js';
import { type Next, next } from './next.js';
import { type ObjectOf, object } from './object.js';
import type { Context, Models, Operator } from './operator.js';
import { type Span, span } from './span.js';
import { type Tagged, tagged } from './tagged.js';
import { type TextTemplate, template } from './template.js';

export type Expr =
  | Aggregate
  | ArrayOf
  | Class
  | Const
  | DateFrom
  | Field
  | Format
  | Input
  | Join
  | Lookup
  | MapOver
  | Match
  | Next
  | ObjectOf
  | Span
  | Tagged
  | TextTemplate;

const OPERATORS: { [E in Expr as E['kind']]: Operator<E> } = {
  aggregate,
  array,
  class: messageClass,
  const: constant,
  date,
  field,
  format,
  input,
  join,
  lookup,
  map,
  match,
  next,
  object,
  span,
  tagged,
  template,
};

const operatorOf = (expr: Expr) => OPERATORS[expr.kind] as Operator<Expr>;

export const NO_MODELS: Models = { classifiers: {}, taggers: {} };

export const exprSchema: z.ZodType<Expr> = z.lazy(() => {
  const options = Object.values(OPERATORS).map((operator) => operator.schema(exprSchema));
  return z.discriminatedUnion('kind', options as never) as z.ZodType<Expr>;
});

export function contextFor(scene: Scene, models: Models = NO_MODELS): Context {
  const at = (item: Json | undefined, certainty: Context['certainty']): Context => {
    const context: Context = {
      scene,
      models,
      item,
      certainty,
      evaluate: (expr, inner) => operatorOf(expr).evaluate(expr, inner === undefined ? context : at(inner, certainty)),
    };
    return context;
  };
  return at(undefined, new Map());
}

export function printExpr(expr: Expr): string {
  return operatorOf(expr).print(expr, printExpr);
}

export function typeOfExpr(expr: Expr): ValueType {
  return operatorOf(expr).type(expr);
}
