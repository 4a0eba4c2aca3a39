import * as z from 'zod';
import { elements } from '../json.js';
import type { Expr } from './index.js';
import { all, type Operator } from './operator.js';

/** `body` for each element of a list, which it reads as `item`. */
export interface MapOver {
  kind: 'map';
  list: Expr;
  body: Expr;
}

export const map: Operator<MapOver> = {
  schema: (expr) => z.object({ kind: z.literal('map'), list: expr, body: expr }),
  type: () => 'list',
  evaluate: ({ list, body }, context) =>
    all(elements(context.evaluate(list))?.map((item) => context.evaluate(body, item))),
  print: ({ list, body }, print) => `map(${print(list)}, ${print(body)})`,
};
