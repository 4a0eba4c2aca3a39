// The expressions that chains are made of: plain data, tagged by `kind`. An operator stands in the file of its family.

import * as z from 'zod';
import type { Json, ValueType } from '../json.js';
import type { EvaluationContext } from '../messages/context.js';
import type { DateExpr } from './dates.js';
import { DATE_OPERATORS } from './dates.js';
import type { ListExpr } from './lists.js';
import { LIST_OPERATORS } from './lists.js';
import type { Input, Models, Operand, Operator, OperatorTable } from './operator.js';
import type { TextExpr } from './text.js';
import { TEXT_OPERATORS } from './text.js';
import type { TrainedExpr } from './trained.js';
import { TRAINED_OPERATORS } from './trained.js';
import type { ValueExpr } from './values.js';
import { VALUE_OPERATORS } from './values.js';

export type Expr = ValueExpr | ListExpr | TextExpr | DateExpr | TrainedExpr;

const OPERATORS: OperatorTable<Expr> = {
  ...VALUE_OPERATORS,
  ...LIST_OPERATORS,
  ...TEXT_OPERATORS,
  ...DATE_OPERATORS,
  ...TRAINED_OPERATORS,
};

const operatorOf = (expr: Expr) => OPERATORS[expr.kind] as Operator<Expr>;

export const NO_MODELS: Models = { classifiers: {}, taggers: {} };

export const exprSchema: z.ZodType<Expr> = z.lazy(() => {
  const options = Object.values(OPERATORS).map((operator) => operator.schema(exprSchema));
  return z.discriminatedUnion('kind', options as never) as z.ZodType<Expr>;
});

export const printExpr = (expr: Expr): string => operatorOf(expr).print(expr, printExpr);
export const typeOfExpr = (expr: Expr): ValueType => operatorOf(expr).type(expr);
export const operandsOf = (expr: Expr): Operand[] => operatorOf(expr).operands(expr);
/** What this very operator reads, leaving its operands aside. */
export const ownInputsOf = (expr: Expr): Input[] => operatorOf(expr).inputs(expr);

/** An expression and all that are inside it. */
export function subexpressionsOf(expr: Expr): Expr[] {
  return [expr, ...operandsOf(expr).flatMap((operand) => subexpressionsOf(operand.expr))];
}

export const inputsOf = (expr: Expr): Input[] => subexpressionsOf(expr).flatMap(ownInputsOf);

export function literalsOf(expr: Expr): Json[] {
  return subexpressionsOf(expr).flatMap((part) => operatorOf(part).literals(part));
}

/** Evaluates expressions on one request. */
export class Evaluator {
  readonly context: EvaluationContext;
  readonly models: Models;
  /** How sure each trained model was of what it gave, by the model's name. */
  readonly certainty = new Map<string, number>();
  /** The element that the nearest `map` is at. */
  item: Json | undefined;

  constructor(context: EvaluationContext, models: Models = NO_MODELS) {
    this.context = context;
    this.models = models;
  }

  evaluate(expr: Expr, item: Json | undefined = this.item): Json | undefined {
    const outer = this.item;
    this.item = item;
    const value = operatorOf(expr).evaluate(expr, this);
    this.item = outer;
    return value;
  }
}
