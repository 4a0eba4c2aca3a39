import * as z from 'zod';
import { at, elements, type Json, type Path } from '../json.js';
import type { Expr } from './index.js';
import { type Operator, pathSchema, printPath } from './operator.js';

const OPS = ['count', 'sum', 'min', 'max', 'sort', 'only'] as const;

/** Reduces or orders a list by each element's field at `by`. `min`, `max` and `only` give the whole element. */
export interface Aggregate {
  kind: 'aggregate';
  op: (typeof OPS)[number];
  list: Expr;
  by: Path;
}

export const aggregate: Operator<Aggregate> = {
  schema: (list) => z.object({ kind: z.literal('aggregate'), op: z.enum(OPS), list, by: pathSchema }),
  type: ({ op }) => (op === 'count' || op === 'sum' ? 'number' : op === 'sort' ? 'list' : 'any'),
  evaluate({ op, list, by }, context) {
    const items = elements(context.evaluate(list));
    if (!items || op === 'count') return items?.length;
    if (op === 'only') return items.length === 1 ? items[0] : undefined;
    const key = (item: Json | undefined) => at(item, by) as number;
    const allAre = (type: string): boolean => items.every((item) => typeof key(item) === type);
    if (op === 'sum') {
      // Rounded, so that 0.1 + 0.2 is the 0.3 that a model would write.
      return allAre('number') ? Number(items.reduce((sum: number, item) => sum + key(item), 0).toFixed(9)) : undefined;
    }
    if (!allAre('number') && !allAre('string')) return undefined;
    const sorted = items.toSorted((a, b) => Number(key(a) > key(b)) - Number(key(a) < key(b)));
    if (op === 'sort') return sorted;
    const [best, second] = op === 'min' ? sorted : sorted.reverse();
    return by.length && second !== undefined && key(best) === key(second) ? undefined : best;
  },
  print: ({ op, list, by }, print) => `${op}(${print(list)}${by.length ? `, item${printPath(by)}` : ''})`,
};
