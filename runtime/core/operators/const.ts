import * as z from 'zod';
import { type Json, typeOf } from '../json.js';
import { jsonSchema, type Operator } from './operator.js';

export interface Const {
  kind: 'const';
  value: Json;
}

export const constant: Operator<Const> = {
  schema: () => z.object({ kind: z.literal('const'), value: jsonSchema }),
  type: ({ value }) => typeOf(value),
  evaluate: ({ value }) => value,
  print: ({ value }) => JSON.stringify(value),
};
