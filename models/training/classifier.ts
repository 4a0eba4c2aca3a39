// Trains a softmax classifier on the words of the user's messages, and on their embedding where that helps.

import { sumBy } from '../../runtime/core/group.js';
import { type Classifier, clueFeature, featuresOf, softmax } from '../../runtime/core/inference/classifier.js';
import { dot, pack, positions } from '../../runtime/core/inference/packed.js';
import type { EvaluationContext } from '../../runtime/core/messages/context.js';
import type { Settings } from '../../runtime/core/settings.js';
import { READING } from '../../runtime/core/settings.js';
import { add, descend, seeded, sharedFeatures } from './descent.js';

export interface Labelled {
  context: EvaluationContext;
  task: string;
  label: string;
  /** The positions of the clues that hold. */
  clues?: number[];
}

interface Row {
  label: number;
  features: number[];
  values: number[];
  /** The features from here on are clues, which are never hidden. */
  firstClue: number;
  vector: Float32Array | undefined;
}

const SIZE = READING.embeddingSize;

/** The weights, and the loss that each row had just before it was learned from. */
function train(rows: Row[], labels: number, features: number, embedded: boolean, epochs: number, settings: Settings) {
  const { wordRate, embeddingRate, dropout, smallestGradient, smallestProbability, rivalProbability, wholeEvery } =
    settings.classifier;
  const weights = new Float32Array(features * labels);
  const embedding = embedded ? new Float32Array(labels * SIZE) : undefined;
  const everyLabel = [...Array(labels).keys()];
  // Most labels are soon far from most rows. A row is scored against all of them only now and then, and else against its rivals.
  const rivalsOf = new Map<Row, number[]>();
  const random = seeded(settings.seed);
  let loss = 0;
  descend(rows, epochs, seeded(settings.seed), (row, pace, epoch) => {
    const { label, vector } = row;
    const kept: number[] = [];
    const values: number[] = [];
    for (let i = 0; i < row.features.length; i += 1) {
      const hidden = epochs > 1 && i < row.firstClue ? dropout : 0;
      if (hidden && random() < hidden) continue;
      kept.push((row.features[i] as number) * labels);
      values.push((row.values[i] as number) / (1 - hidden));
    }
    const isWhole = epoch === 0 || epoch % wholeEvery === 1;
    const scored = isWhole ? everyLabel : (rivalsOf.get(row) ?? everyLabel);
    const scores = new Float64Array(scored.length);
    for (let s = 0; s < scored.length; s += 1) {
      const l = scored[s] as number;
      let score = embedding && vector ? dot(embedding, l, vector) : 0;
      for (let i = 0; i < kept.length; i += 1)
        score += (weights[(kept[i] as number) + l] as number) * (values[i] as number);
      scores[s] = score;
    }
    softmax(scores);
    if (isWhole)
      rivalsOf.set(
        row,
        everyLabel.filter((l) => l === label || (scores[l] as number) > rivalProbability),
      );

    for (let s = 0; s < scored.length; s += 1) {
      const l = scored[s] as number;
      if (l === label) loss -= Math.log(Math.max(scores[s] as number, smallestProbability));
      const gradient = Number(l === label) - (scores[s] as number);
      if (Math.abs(gradient) < smallestGradient) continue;
      const step = gradient * pace;
      for (let i = 0; i < kept.length; i += 1)
        add(weights, (kept[i] as number) + l, step * wordRate * (values[i] as number));
      if (!embedding || !vector) continue;
      for (let i = 0; i < SIZE; i += 1) add(embedding, l * SIZE + i, step * embeddingRate * (vector[i] as number));
    }
  });
  return { weights, embedding, loss };
}

/** Gives nothing if the messages say too little about the labels. */
export function trainClassifier(examples: Labelled[], settings: Settings): Classifier | undefined {
  const labels = [...new Set(examples.map(({ label }) => label))].sort();
  const features = [
    ...sharedFeatures(examples, ({ context }) => featuresOf(context).keys(), settings.tasksPerWord),
    ...Array.from(new Set(examples.flatMap(({ clues = [] }) => clues)), clueFeature),
  ];
  const indexOf = positions(features);
  const counts = labels.map(() => 0);
  const rows = examples.map(({ context, label, clues = [] }): Row => {
    const row: Row = {
      label: positions(labels).get(label) ?? 0,
      features: [],
      values: [],
      firstClue: 0,
      vector: context.vector,
    };
    for (const [feature, value] of featuresOf(context)) {
      const index = indexOf.get(feature);
      if (index === undefined) continue;
      row.features.push(index);
      row.values.push(value);
    }
    row.firstClue = row.features.length;
    for (const clue of clues) {
      row.features.push(indexOf.get(clueFeature(clue)) as number);
      row.values.push(READING.conditionValue);
    }
    counts[row.label] = (counts[row.label] ?? 0) + 1;
    return row;
  });

  // One pass gives each row's loss before it is learned from, which is an honest test of what the features are worth.
  const { leastGain, embeddingMustLeave, updates, leastEpochs, mostEpochs } = settings.classifier;
  const trial = rows.slice(-settings.classifier.casesForTrial);
  const lossOf = (embedded: boolean): number =>
    train(trial, labels.length, features.length, embedded, 1, settings).loss;
  const byWords = lossOf(false);
  const byBoth = rows.every(({ vector }) => vector) ? lossOf(true) : Infinity;
  const byFrequency =
    sumBy(trial, ({ label }) => -Math.log((counts[label] as number) / rows.length)) + labels.length - 1;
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
