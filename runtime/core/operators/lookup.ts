import * as z from 'zod';
import { type Json, typeOf } from '../json.js';
import type { Expr } from './index.js';
import { jsonSchema, type Operator } from './operator.js';

/** The value that a table gives for a key. An unknown key has none. */
export interface Lookup {
  kind: 'lookup';
  key: Expr;
  table: [Json, Json][];
}

export const lookup: Operator<Lookup> = {
  schema: (key) => z.object({ kind: z.literal('lookup'), key, table: z.array(z.tuple([jsonSchema, jsonSchema])) }),
  type: ({ table }) => typeOf(table[0]?.[1] ?? null),
  evaluate({ key, table }, context) {
    const wanted = context.evaluate(key);
    return table.find(([candidate]) => candidate === wanted)?.[1];
  },
  print: ({ key, table }, print) =>
    `lookup(${print(key)}, ${table.map((row) => row.map((cell) => JSON.stringify(cell)).join(' → ')).join(', ')})`,
};
