import * as z from 'zod';
import type { Json } from '../json.js';
import type { Expr } from './index.js';
import type { Operator } from './operator.js';

/** An object. An optional field with no value is left out; any other leaves the object without one. */
export interface ObjectOf {
  kind: 'object';
  fields: { name: string; value: Expr; optional?: true }[];
}

export const object: Operator<ObjectOf> = {
  schema: (value) =>
    z.object({
      kind: z.literal('object'),
      fields: z.array(z.object({ name: z.string(), value, optional: z.literal(true).optional() })),
    }),
  type: () => 'object',
  evaluate({ fields }, context) {
    const entries: [string, Json][] = [];
    for (const { name, value, optional } of fields) {
      const found = context.evaluate(value);
      if (found !== undefined) entries.push([name, found]);
      else if (!optional) return undefined;
    }
    return Object.fromEntries(entries);
  },
  print: ({ fields }, print) =>
    `{${fields.map(({ name, value, optional }) => `${name}${optional ? '?' : ''}: ${print(value)}`).join(', ')}}`,
};
