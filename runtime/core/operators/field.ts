import * as z from 'zod';
import { at, type Path, typeOf, type ValueType } from '../json.js';
import type { Expr } from './index.js';
import { type Operator, pathSchema, printPath } from './operator.js';

/** A part of a value. It has no value if it has changed type. */
export interface Field {
  kind: 'field';
  of: Expr;
  path: Path;
  type: ValueType;
}

const type = z.enum(['string', 'number', 'boolean', 'null', 'list', 'object', 'any']);

export const field: Operator<Field> = {
  schema: (of) => z.object({ kind: z.literal('field'), of, path: pathSchema, type }),
  type: (expr) => expr.type,
  evaluate({ of, path, type }, context) {
    const value = at(context.evaluate(of), path);
    return value !== undefined && (type === 'any' || typeOf(value) === type) ? value : undefined;
  },
  print: ({ of, path }, print) => print(of) + printPath(path),
};
