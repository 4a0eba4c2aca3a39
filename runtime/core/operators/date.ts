import { createRequire } from 'node:module';
import * as z from 'zod';
import { memoize } from '../memo.js';
import type { Scene } from '../messages/context.js';
import type { Expr } from './index.js';
import type { Operator } from './operator.js';

export const UNITS = { day: 86_400_000, hour: 3_600_000, minute: 60_000 } as const;

/**
 * The prompt's clock, or the one date that the user's last message names relative to it, moved by `add` units.
 * `pattern` is text in which YYYY, MM, DD, hh, mm and ss are replaced. All of it is wall time: no zone is applied.
 */
export interface DateFrom {
  kind: 'date';
  from: 'clock' | 'message';
  add: Expr;
  unit: keyof typeof UNITS;
  pattern: string;
}

const require = createRequire(import.meta.url);
const LONGEST_MESSAGE = 1000;
const PLACES: Record<string, number> = { YYYY: 0, MM: 5, DD: 8, hh: 11, mm: 14, ss: 17 };

const namedDate = memoize(({ message, prompt: { clock } }: Scene): Date | undefined => {
  if (!clock || message.text.length > LONGEST_MESSAGE) return undefined;
  const chrono: typeof import('chrono-node/en') = require('chrono-node/en');
  const [named, ...others] = chrono.parse(message.text, { instant: clock, timezone: 0 });
  // A time in another zone has two values: as it was written, and converted.
  return named && !named.end && !others.length && !named.start.get('timezoneOffset') ? named.date() : undefined;
});

export function startOf(from: DateFrom['from'], scene: Scene): Date | undefined {
  return from === 'clock' ? scene.prompt.clock : namedDate(scene);
}

export const date: Operator<DateFrom> = {
  schema: (add) =>
    z.object({
      kind: z.literal('date'),
      from: z.enum(['clock', 'message']),
      add,
      unit: z.enum(['day', 'hour', 'minute']),
      pattern: z.string(),
    }),
  type: () => 'string',
  evaluate({ from, add, unit, pattern }, context) {
    const start = startOf(from, context.scene);
    const amount = context.evaluate(add);
    if (!start || typeof amount !== 'number') return undefined;
    const iso: string | null = new Date(start.getTime() + amount * UNITS[unit]).toJSON();
    if (iso?.length !== 24) return undefined;
    return pattern.replace(/YYYY|MM|DD|hh|mm|ss/g, (part) => iso.slice(PLACES[part]).slice(0, part.length));
  },
  print: ({ from, add, unit, pattern }, print) => `date(${from} + ${print(add)} ${unit}s, ${JSON.stringify(pattern)})`,
};
