// Evaluates a softmax classifier over the words of the user's messages and, if it was trained with one, an embedding.
import * as z from 'zod';
import { memoize } from '../memo.js';
import type { Scene } from '../messages/context.js';
import { isWord, tokensOf } from '../text/tokens.js';
import { addRow, dot, packedSchema, positions, unpack } from './packed.js';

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

const STEM = 4;

/** Each feature with its value. The last message weighs more than those before it. */
export const featuresOf: (scene: Scene) => Map<string, number> = memoize((scene: Scene) => {
  const words = tokensOf(scene.message).flatMap((token) => (isWord(token) ? [token.word] : []));
  const pairs = words.map((word, index) => `${words[index - 1] ?? '^'} ${word}`);
  const stems = words.flatMap((word) => (word.length >= STEM ? [`${word.slice(0, STEM)}…`] : []));
  const earlier = scene.said.slice(0, -1).flatMap((said) => tokensOf(said).map(({ word }) => `earlier: ${word}`));
  const scaled = (names: Set<string>, length: number): [string, number][] =>
    [...names].map((name) => [name, length / Math.sqrt(names.size)]);
  return new Map([['', 0.3], ...scaled(new Set([...words, ...pairs, ...stems]), 1), ...scaled(new Set(earlier), 0.7)]);
});

/** Turns scores into probabilities, in place. */
export function softmax(scores: Float64Array): Float64Array {
  let [top, total] = [-Infinity, 0];
  for (const score of scores) top = Math.max(top, score);
  for (let i = 0; i < scores.length; i += 1) {
    scores[i] = Math.exp((scores[i] as number) - top);
    total += scores[i] as number;
  }
  for (let i = 0; i < scores.length; i += 1) scores[i] = (scores[i] as number) / total;
  return scores;
}

export function classify(classifier: Classifier, scene: Scene): { label: string; probability: number } | undefined {
  const { labels, counts, features, weights, embedding } = classifier;
  const scores = new Float64Array(labels.length);
  if (embedding) {
    const vector = scene.embedding();
    if (!vector) return undefined;
    for (const label of labels.keys()) scores[label] = dot(unpack(embedding), label, vector);
  }
  for (const [feature, value] of featuresOf(scene)) {
    const row = positions(features).get(feature);
    if (row !== undefined) addRow(scores, unpack(weights), row, value);
  }
  const probability = Math.max(...softmax(scores));
  const best = scores.indexOf(probability);
  const [label, count] = [labels[best], counts[best] ?? 0];
  // No label is surer than the number of its cases allows.
  return label === undefined ? undefined : { label, probability: (probability * (count + 0.5)) / (count + 1) };
}
