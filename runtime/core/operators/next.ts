import * as z from 'zod';
import { at, canonical, type Path } from '../json.js';
import type { Expr } from './index.js';
import { type Operator, pathSchema, printPath } from './operator.js';

/** The first element of a list that no call to `tool` has had at `path`. A loop ends when there is none. */
export interface Next {
  kind: 'next';
  list: Expr;
  tool: string;
  path: Path;
}

export const next: Operator<Next> = {
  schema: (list) => z.object({ kind: z.literal('next'), list, tool: z.string(), path: pathSchema }),
  type: () => 'any',
  evaluate({ list, tool, path }, context) {
    const values = context.evaluate(list);
    const visited = new Set(context.scene.callsTo(tool).map(({ call }) => canonical(at(call.args, path))));
    return Array.isArray(values) ? values.find((value) => !visited.has(canonical(value))) : undefined;
  },
  print: ({ list, tool, path }, print) => `next(${print(list)}, not yet ${tool}${printPath(path)})`,
};
