// Trains a softmax classifier on the words of the user's messages, and on their embedding where that helps.

import { type Classifier, featuresOf, softmax } from '../../runtime/core/inference/classifier.js';
import { addRow, dot, pack, positions } from '../../runtime/core/inference/packed.js';
import type { EvaluationContext } from '../../runtime/core/messages/context.js';
import type { Settings } from '../../runtime/core/settings.js';
import { READING } from '../../runtime/core/settings.js';
import { add, descend, seeded, sharedFeatures } from './descent.js';

export interface Labelled {
  context: EvaluationContext;
  task: string;
  label: string;
}

interface Row {
  label: number;
  features: number[];
  values: number[];
  vector: Float32Array | undefined;
}

const SIZE = READING.embeddingSize;

/** The weights, and the loss that each row had just before it was learned from. */
function train(rows: Row[], labels: number, features: number, embedded: boolean, epochs: number, settings: Settings) {
  const { wordRate, embeddingRate, dropout, smallestGradient, smallestProbability } = settings.classifier;
  const weights = new Float32Array(features * labels);
  const embedding = embedded ? new Float32Array(labels * SIZE) : undefined;
  const scores = new Float64Array(labels);
  let loss = 0;
  const random = seeded(settings.seed);
  descend(rows, epochs, seeded(settings.seed), ({ label, features, values: whole, vector }, pace) => {
    const values = epochs > 1 ? whole.map((value) => (random() < dropout ? 0 : value / (1 - dropout))) : whole;
    for (let l = 0; l < labels; l += 1) scores[l] = embedding && vector ? dot(embedding, l, vector) : 0;
    for (let i = 0; i < features.length; i += 1) addRow(scores, weights, features[i] as number, values[i] as number);
    loss -= Math.log(Math.max(softmax(scores)[label] as number, smallestProbability));
    add(scores, label, -1);
    for (let l = 0; l < labels; l += 1) {
      if (Math.abs(scores[l] as number) < smallestGradient) continue;
      const step = -(scores[l] as number) * pace;
      for (let i = 0; i < features.length; i += 1) {
        add(weights, (features[i] as number) * labels + l, step * wordRate * (values[i] as number));
      }
      if (!embedding || !vector) continue;
      for (let i = 0; i < SIZE; i += 1) add(embedding, l * SIZE + i, step * embeddingRate * (vector[i] as number));
    }
  });
  return { weights, embedding, loss };
}

/** Gives nothing if the messages say too little about the labels. */
export function trainClassifier(examples: Labelled[], settings: Settings): Classifier | undefined {
  const labels = [...new Set(examples.map(({ label }) => label))].sort();
  const features = sharedFeatures(examples, ({ context }) => featuresOf(context).keys(), settings.tasksPerWord);
  const counts = labels.map(() => 0);
  const rows = examples.map(({ context, label }): Row => {
    const row: Row = { label: positions(labels).get(label) ?? 0, features: [], values: [], vector: context.vector };
    for (const [feature, value] of featuresOf(context)) {
      const index = positions(features).get(feature);
      if (index === undefined) continue;
      row.features.push(index);
      row.values.push(value);
    }
    counts[row.label] = (counts[row.label] ?? 0) + 1;
    return row;
  });

  // One pass gives each row's loss before it is learned from, which is an honest test of what the features are worth.
  const { leastGain, embeddingMustLeave, updates, leastEpochs, mostEpochs } = settings.classifier;
  const lossOf = (embedded: boolean): number => train(rows, labels.length, features.length, embedded, 1, settings).loss;
  const byWords = lossOf(false);
  const byBoth = rows.every(({ vector }) => vector) ? lossOf(true) : Infinity;
  const byFrequency = counts.reduce((sum, count) => sum - count * Math.log(count / rows.length), labels.length - 1);
  if (Math.min(byWords, byBoth) > byFrequency - leastGain) return undefined;

  const epochs = Math.min(mostEpochs, Math.max(leastEpochs, Math.ceil(updates / rows.length)));
  const { weights, embedding } = train(
    rows,
    labels.length,
    features.length,
    byBoth < byWords * embeddingMustLeave,
    epochs,
    settings,
  );
  return { labels, counts, features, weights: pack(weights), ...(embedding && { embedding: pack(embedding) }) };
}
