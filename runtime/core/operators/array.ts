import * as z from 'zod';
import type { Expr } from './index.js';
import { all, type Operator } from './operator.js';

export interface ArrayOf {
  kind: 'array';
  items: Expr[];
}

export const array: Operator<ArrayOf> = {
  schema: (expr) => z.object({ kind: z.literal('array'), items: z.array(expr) }),
  type: () => 'list',
  evaluate: ({ items }, context) => all(items.map((item) => context.evaluate(item))),
  print: ({ items }, print) => `[${items.map(print).join(', ')}]`,
};
