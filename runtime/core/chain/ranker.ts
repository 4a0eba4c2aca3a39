// Evaluates a chain's ranker, which says how likely the model is to do what each rule does.

import * as z from 'zod';
import { classifierSchema, logitsOf, tempered, toProbabilities } from '../inference/classifier.js';
import { scoreOfCall } from '../messages/call-ids.js';
import type { EvaluationContext } from '../messages/context.js';
import type { Condition } from './condition.js';
import { conditionSchema } from './condition.js';

const position = z.int().min(0);

/** A feature cross. It counts if `all` the clues at these positions hold and `none` of those do. */
const crossSchema = z.object({
  all: z.array(position),
  none: z.array(position),
  /** What it adds to the log-odds of the label at each position. */
  weights: z.array(z.tuple([position, z.number()])),
});
export type Cross = z.infer<typeof crossSchema>;

/**
 * A classifier whose labels are rules. The empty label stands for an answer that no rule gives. Of several labels for one
 * rule, the likeliest counts.
 */
export const rankerSchema = classifierSchema.extend({
  /** The conditions that it reads beside the messages. */
  clues: z.array(conditionSchema),
  /** The first so many labels exclude each other. Each later one is a read, which can be right beside any other rule. */
  exclusive: position,
  crosses: z.array(crossSchema).optional(),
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
  const held = ranker.clues.map((clue) => holds(clue));
  const clues = [...held.keys()].filter((clue) => held[clue]);
  const logits = logitsOf(ranker, context, clues);
  for (const { all, none, weights } of ranker.crosses ?? []) {
    if (!all.every((clue) => held[clue]) || none.some((clue) => held[clue])) continue;
    for (const [label, weight] of weights) logits[label] = (logits[label] as number) + weight;
  }
  const probabilities = toProbabilities(logits, ranker.exclusive);
  // The ranker has learned what follows the model's own reads. A served one shows the model's mind only if it was right.
  const onPath = scoreOfCall(context.latest[0]?.call.id ?? '');
  const confidences = new Map<string, number>();
  for (const [index, rule] of ranker.labels.entries()) {
    const confidence =
      tempered(probabilities[index] as number, ranker.counts[index] ?? 0) * (index < ranker.exclusive ? 1 : onPath);
    confidences.set(rule, Math.max(confidence, confidences.get(rule) ?? 0));
  }
  return [...confidences].map(([rule, confidence]) => ({ rule, confidence }));
}
