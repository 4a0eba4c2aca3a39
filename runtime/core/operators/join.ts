import * as z from 'zod';
import type { Expr } from './index.js';
import type { Operator } from './operator.js';

/** A list of strings or numbers as text. `last` stands before the last element: "a, b and c". */
export interface Join {
  kind: 'join';
  list: Expr;
  separator: string;
  last: string;
}

export const join: Operator<Join> = {
  schema: (list) => z.object({ kind: z.literal('join'), list, separator: z.string(), last: z.string() }),
  type: () => 'string',
  evaluate({ list, separator, last }, context) {
    const items = context.evaluate(list);
    if (!Array.isArray(items) || !items.length || items.some((item) => typeof item === 'object')) return undefined;
    return items.length === 1 ? String(items[0]) : items.slice(0, -1).join(separator) + last + items.at(-1);
  },
  print: ({ list, separator, last }, print) =>
    `join(${print(list)}, ${[...new Set([separator, last])].map((text) => JSON.stringify(text)).join(', ')})`,
};
