// Evaluates a softmax classifier over the words of the user's messages and, if it was trained with one, an embedding.

import * as z from 'zod';
import { memoize } from '../memo.js';
import type { EvaluationContext } from '../messages/context.js';
import { READING } from '../settings.js';
import { isWord, tokensOf } from '../text/tokens.js';
import { addRow, dot, packedSchema, positions, unpack } from './packed.js';
import { sigmoid } from './score.js';

export const classifierSchema = z.object({
  labels: z.array(z.string()),
  /** How many cases showed each label. */
  counts: z.array(z.number()),
  features: z.array(z.string()),
  /** A row for each feature, a column for each label. */
  weights: packedSchema,
  /** A row for each label, a column for each dimension. */
  embedding: packedSchema.optional(),
});
export type Classifier = z.infer<typeof classifierSchema>;

/**
 * The features of the user's messages, of the reply that the last one answers, and of what has just happened, each with
 * its value. A group of features has a fixed Euclidean length.
 */
function readFeatures(context: EvaluationContext): Map<string, number> {
  const { stemLength, biasValue, earlierMessagesValue, signsValue, replyValue } = READING;
  const words = tokensOf(context.message).flatMap((token) => (isWord(token) ? [token.word] : []));
  const pairs = words.map((word, index) => `${words[index - 1] ?? '^'} ${word}`);
  const stems = words.flatMap((word) => (word.length >= stemLength ? [`${word.slice(0, stemLength)}…`] : []));
  const earlier = context.userMessages.slice(0, -1).flatMap(tokensOf);

  const features = new Map<string, number>([['', biasValue]]);
  const addGroup = (names: Set<string>, length: number): void => {
    for (const name of names) features.set(name, length / Math.sqrt(names.size));
  };
  addGroup(new Set([...words, ...pairs, ...stems]), 1);
  addGroup(new Set(earlier.map(({ word }) => `earlier: ${word}`)), earlierMessagesValue);
  const signs = tokensOf(context.message).filter((token) => !isWord(token));
  addGroup(new Set(signs.map(({ text }) => `sign: ${text}`)), signsValue);
  const asked = context.answeredReply ? tokensOf(context.answeredReply) : [];
  addGroup(new Set(asked.map(({ word }, index) => `reply: ${asked[index - 1]?.word ?? '^'} ${word}`)), replyValue);
  features.set(
    `after: ${context.latest.length ? context.shapeOfTurn(0) : context.anchor.kind}`,
    READING.conditionValue,
  );
  return features;
}

/** A request's features are many times its size, and a compile reads thousands of requests. */
const REQUESTS_KEPT = 32;

export const featuresOf: typeof readFeatures = memoize(readFeatures, REQUESTS_KEPT);

/** Turns scores into probabilities, in place. */
export function softmax(scores: Float64Array): Float64Array {
  let top = -Infinity;
  let total = 0;
  for (const score of scores) top = Math.max(top, score);
  for (let i = 0; i < scores.length; i += 1) {
    scores[i] = Math.exp((scores[i] as number) - top);
    total += scores[i] as number;
  }
  for (let i = 0; i < scores.length; i += 1) scores[i] = (scores[i] as number) / total;
  return scores;
}

/** The name of the feature for the clue at this position. */
export const clueFeature = (position: number): string => `clue: ${position}`;

/** The log-odds of each label. `clues` are the positions of those that hold. */
export function logitsOf(
  { labels, features, weights, embedding }: Classifier,
  context: EvaluationContext,
  clues: number[] = [],
): Float64Array {
  const scores = new Float64Array(labels.length);
  if (embedding && context.vector) {
    const matrix = unpack(embedding);
    for (const label of labels.keys()) scores[label] = dot(matrix, label, context.vector);
  }
  const rows = positions(features);
  const matrix = unpack(weights);
  const addFeature = (value: number, feature: string): void => {
    const row = rows.get(feature);
    if (row !== undefined) addRow(scores, matrix, row, value);
  };
  featuresOf(context).forEach(addFeature);
  for (const clue of clues) addFeature(READING.conditionValue, clueFeature(clue));
  return scores;
}

/** In place. The first labels, which are `exclusive`, share a probability of 1. Each of the others stands alone. */
export function toProbabilities(logits: Float64Array, exclusive: number): Float64Array {
  softmax(logits.subarray(0, exclusive));
  for (let label = exclusive; label < logits.length; label += 1) logits[label] = sigmoid(logits[label] as number);
  return logits;
}

/** No label is surer than the number of its cases allows: this is the mean under Jeffreys' prior. */
export const tempered = (probability: number, cases: number): number => (probability * (cases + 0.5)) / (cases + 1);

export function classify(
  classifier: Classifier,
  context: EvaluationContext,
): { label: string; probability: number } | undefined {
  if (classifier.embedding && !context.embedding()) return undefined;
  const scores = softmax(logitsOf(classifier, context));
  const best = scores.indexOf(Math.max(...scores));
  const label = classifier.labels[best];
  return label === undefined
    ? undefined
    : { label, probability: tempered(scores[best] as number, classifier.counts[best] ?? 0) };
}
