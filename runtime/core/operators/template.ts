import * as z from 'zod';
import type { Expr } from './index.js';
import type { Operator } from './operator.js';

/** Fixed text with strings filled in. */
export interface TextTemplate {
  kind: 'template';
  parts: (string | Expr)[];
}

export const template: Operator<TextTemplate> = {
  schema: (expr) => z.object({ kind: z.literal('template'), parts: z.array(z.union([z.string(), expr])) }),
  type: () => 'string',
  evaluate({ parts }, context) {
    const texts = parts.map((part) => (typeof part === 'string' ? part : context.evaluate(part)));
    return texts.every((text) => typeof text === 'string') ? texts.join('') : undefined;
  },
  print({ parts }, print) {
    const shown = parts.map((part) =>
      typeof part === 'string' ? JSON.stringify(part).slice(1, -1) : `{${print(part)}}`,
    );
    return `"${shown.join('')}"`;
  },
};
