// Operators on dates and times.

import * as z from 'zod';
import libraries from '../libraries.cjs';
import { memoize } from '../memo.js';
import type { EvaluationContext } from '../messages/context.js';
import { READING } from '../settings.js';
import type { Expr } from './index.js';
import type { Operator, OperatorTable } from './operator.js';
import { none } from './operator.js';

export const UNITS = { day: 86_400_000, hour: 3_600_000, minute: 60_000 } as const;

/**
 * The prompt's clock, or the one date that the user's last message names relative to it, moved by `add` units.
 * `pattern` is text in which YYYY, MM, DD, hh, mm and ss are replaced. All of it is wall time: no zone is applied.
 * So while the prompt allows two dates for today, only the clock's own time, moved or not, has a value.
 */
export interface DateFrom {
  kind: 'date';
  from: 'clock' | 'message';
  add: Expr;
  unit: keyof typeof UNITS;
  pattern: string;
}

/** A time in ISO 8601 has each part of a pattern at the place where this has it. */
const ISO_LAYOUT = 'YYYY-MM-DDThh:mm:ss.000Z';

const namedDate = memoize(({ message, prompt: { clock } }: EvaluationContext): Date | undefined => {
  if (!clock || message.text.length > READING.longestDated) return undefined;
  const [named, ...others] = libraries.chrono().parse(message.text, { instant: clock, timezone: 0 });
  // A time in another zone has two values: as it was written, and converted.
  return named && !named.end && !others.length && !named.start.get('timezoneOffset') ? named.date() : undefined;
});

export function startOf(from: DateFrom['from'], context: EvaluationContext): Date | undefined {
  return from === 'clock' ? context.prompt.clock : namedDate(context);
}

const date: Operator<DateFrom> = {
  schema: (add) =>
    z.object({
      kind: z.literal('date'),
      from: z.enum(['clock', 'message']),
      add,
      unit: z.enum(['day', 'hour', 'minute']),
      pattern: z.string(),
    }),
  type: () => 'string',
  operands: ({ add }) => [{ expr: add, types: ['number'] }],
  inputs: ({ from }) => [{ kind: from === 'clock' ? 'clock' : 'named date' }],
  literals: none,
  evaluate({ from, add, unit, pattern }, evaluator) {
    const start = startOf(from, evaluator.context);
    const amount = evaluator.evaluate(add);
    if (!start || typeof amount !== 'number') return undefined;
    const isMoment = from === 'clock' && pattern.includes('hh');
    if (evaluator.context.prompt.twoDays && !isMoment) return undefined;
    const iso: string | null = new Date(start.getTime() + amount * UNITS[unit]).toJSON();
    if (iso?.length !== ISO_LAYOUT.length) return undefined;
    return pattern.replace(/YYYY|MM|DD|hh|mm|ss/g, (part) => iso.slice(ISO_LAYOUT.indexOf(part)).slice(0, part.length));
  },
  print: ({ from, add, unit, pattern }, print) => `date(${from} + ${print(add)} ${unit}s, ${JSON.stringify(pattern)})`,
};

export type DateExpr = DateFrom;
export const DATE_OPERATORS: OperatorTable<DateExpr> = { date };
