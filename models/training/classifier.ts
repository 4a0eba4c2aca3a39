// Trains a softmax classifier on the words of the user's messages, and on their embedding where that helps.
import { type Classifier, featuresOf, softmax } from '../../runtime/core/inference/classifier.js';
import { addRow, dot, pack, positions } from '../../runtime/core/inference/packed.js';
import type { Scene } from '../../runtime/core/messages/context.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { add, descend, seeded, sharedFeatures } from './training.js';

export interface Labelled {
  scene: Scene;
  task: string;
  label: string;
}

interface Row {
  label: number;
  features: number[];
  values: number[];
  vector: Float32Array | undefined;
}

const WORD_RATE = 3;
const EMBEDDING_RATE = 4;
/** The share of the words that is hidden in each pass, so that no label hangs on one of them. */
const DROPOUT = 0.5;
const SMALLEST_GRADIENT = 0.004;
/** An embedding costs every request time, so it must cut the loss to this share. */
const EMBEDDING_MUST_LEAVE = 0.95;
/** In nats: how much better than the labels' frequencies the classifier must predict. */
const LEAST_GAIN = 3;
const SIZE = SETTINGS.embeddingSize;

/** The weights, and the loss that each row had just before it was learned from. */
function train(rows: Row[], labels: number, features: number, embedded: boolean, epochs: number) {
  const weights = new Float32Array(features * labels);
  const embedding = embedded ? new Float32Array(labels * SIZE) : undefined;
  const scores = new Float64Array(labels);
  let loss = 0;
  const random = seeded();
  descend(rows, epochs, ({ label, features, values: whole, vector }, pace) => {
    const values = epochs > 1 ? whole.map((value) => (random() < DROPOUT ? 0 : value / (1 - DROPOUT))) : whole;
    for (let l = 0; l < labels; l += 1) scores[l] = embedding && vector ? dot(embedding, l, vector) : 0;
    for (let i = 0; i < features.length; i += 1) addRow(scores, weights, features[i] as number, values[i] as number);
    loss -= Math.log(Math.max(softmax(scores)[label] as number, 1e-3));
    add(scores, label, -1);
    for (let l = 0; l < labels; l += 1) {
      if (Math.abs(scores[l] as number) < SMALLEST_GRADIENT) continue;
      const step = -(scores[l] as number) * pace;
      for (let i = 0; i < features.length; i += 1) {
        add(weights, (features[i] as number) * labels + l, step * WORD_RATE * (values[i] as number));
      }
      if (!embedding || !vector) continue;
      for (let i = 0; i < SIZE; i += 1) add(embedding, l * SIZE + i, step * EMBEDDING_RATE * (vector[i] as number));
    }
  });
  return { weights, embedding, loss };
}

/** Gives nothing if the messages say too little about the labels. */
export function trainClassifier(examples: Labelled[]): Classifier | undefined {
  const labels = [...new Set(examples.map(({ label }) => label))].sort();
  const features = sharedFeatures(examples, ({ scene }) => featuresOf(scene).keys());
  const counts = labels.map(() => 0);
  const rows = examples.map(({ scene, label }): Row => {
    const row: Row = { label: positions(labels).get(label) ?? 0, features: [], values: [], vector: scene.vector };
    for (const [feature, value] of featuresOf(scene)) {
      const index = positions(features).get(feature);
      if (index === undefined) continue;
      row.features.push(index);
      row.values.push(value);
    }
    counts[row.label] = (counts[row.label] ?? 0) + 1;
    return row;
  });

  const lossOf = (embedded: boolean): number => train(rows, labels.length, features.length, embedded, 1).loss;
  const byWords = lossOf(false);
  const byBoth = rows.every(({ vector }) => vector) ? lossOf(true) : Infinity;
  const byFrequency = counts.reduce((sum, count) => sum - count * Math.log(count / rows.length), labels.length - 1);
  if (Math.min(byWords, byBoth) > byFrequency - LEAST_GAIN) return undefined;

  const epochs = Math.min(20, Math.max(6, Math.ceil(3000 / rows.length)));
  const { weights, embedding } = train(
    rows,
    labels.length,
    features.length,
    byBoth < byWords * EMBEDDING_MUST_LEAVE,
    epochs,
  );
  return { labels, counts, features, weights: pack(weights), ...(embedding && { embedding: pack(embedding) }) };
}
