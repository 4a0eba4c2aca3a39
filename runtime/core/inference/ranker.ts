// Evaluates a chain's ranker, which says how likely the model is to do what each rule does.

import * as z from 'zod';
import type { Condition } from '../chain/condition.js';
import { conditionSchema } from '../chain/condition.js';
import { scoreOfCall } from '../messages/call-ids.js';
import type { EvaluationContext } from '../messages/context.js';
import { classifierSchema, logitsOf, tempered, toProbabilities } from './classifier.js';

/** A classifier whose labels are rules. The empty label stands for an answer that no rule gives. */
export const rankerSchema = classifierSchema.extend({
  /** The conditions that it reads beside the messages. */
  clues: z.array(conditionSchema),
  /** The first so many labels exclude each other. Each later one is a read, which can be right beside any other rule. */
  exclusive: z.int().min(0),
});
export type Ranker = z.infer<typeof rankerSchema>;

export interface Ranked {
  rule: string;
  confidence: number;
}

/** Gives nothing if the ranker needs an embedding that the context lacks. */
export function rank(
  ranker: Ranker,
  context: EvaluationContext,
  holds: (condition: Condition) => boolean,
): Ranked[] | undefined {
  if (ranker.embedding && !context.embedding()) return undefined;
  const clues = ranker.clues.flatMap((clue, position) => (holds(clue) ? [position] : []));
  const probabilities = toProbabilities(logitsOf(ranker, context, clues), ranker.exclusive);
  // The ranker has learned what follows the model's own reads. A served one shows the model's mind only if it was right.
  const onPath = scoreOfCall(context.latest[0]?.call.id ?? '');
  return ranker.labels.map((rule, index) => ({
    rule,
    confidence:
      tempered(probabilities[index] as number, ranker.counts[index] ?? 0) * (index < ranker.exclusive ? 1 : onPath),
  }));
}
