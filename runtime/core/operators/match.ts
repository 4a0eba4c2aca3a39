import * as z from 'zod';
import { at, canonical, elements, isScalar, type Path } from '../json.js';
import type { Expr } from './index.js';
import { type Operator, pathSchema, printPath } from './operator.js';

/** The one element of a list whose field at `path` equals a known value. */
export interface Match {
  kind: 'match';
  list: Expr;
  path: Path;
  value: Expr;
}

export const match: Operator<Match> = {
  schema: (expr) => z.object({ kind: z.literal('match'), list: expr, path: pathSchema, value: expr }),
  type: () => 'any',
  evaluate({ list, path, value }, context) {
    const wanted = context.evaluate(value);
    if (!isScalar(wanted)) return undefined;
    const found = elements(context.evaluate(list))?.filter((element) => {
      const candidate = at(element, path);
      return isScalar(candidate) && String(candidate) === String(wanted);
    });
    return found?.length === 1 || new Set(found?.map(canonical)).size === 1 ? found?.[0] : undefined;
  },
  print: ({ list, path, value }, print) => `match(${print(list)}, item${printPath(path)} = ${print(value)})`,
};
