// Evaluates a jury: a random forest of small trees, which says how likely the model is to take one step.
import * as z from 'zod';
import { type Condition, conditionSchema } from './condition.js';

/** A probability, or a question: the position of a condition, and where to go on if it holds and if it does not. */
export type Juror = number | [condition: number, yes: Juror, no: Juror];

const jurorSchema: z.ZodType<Juror> = z.lazy(() => z.union([z.number(), z.tuple([z.int(), jurorSchema, jurorSchema])]));

export const jurySchema = z.object({
  conditions: z.array(conditionSchema),
  jurors: z.array(jurorSchema).min(1),
  /** The confidence of a unanimous vote. */
  ceiling: z.number(),
  /** Trees that each see a part of the facts may agree less than they are right. The odds are raised to this power. */
  boldness: z.number(),
});
export type Jury = z.infer<typeof jurySchema>;
export type Calibration = Pick<Jury, 'ceiling' | 'boldness'>;

export function confidenceOf(vote: number, { ceiling, boldness }: Calibration): number {
  return ceiling / (1 + (Math.max(0, 1 - vote) / vote) ** boldness);
}

export function poll(jury: Jury, holds: (condition: Condition) => boolean): number {
  const { conditions, jurors } = jury;
  const answers: (boolean | undefined)[] = [];
  let sum = 0;
  for (let juror of jurors) {
    while (typeof juror !== 'number') {
      const [position, yes, no] = juror;
      const condition = conditions[position];
      answers[position] ??= condition !== undefined && holds(condition);
      juror = answers[position] ? yes : no;
    }
    sum += juror;
  }
  return confidenceOf(sum / jurors.length, jury);
}
