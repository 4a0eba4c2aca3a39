// Trains a softmax classifier on the words of the user's messages, and on their embedding where that helps.

import { maxBy, sumBy } from '../../runtime/core/group.js';
import { type Classifier, clueFeature, featuresOf, softmax } from '../../runtime/core/inference/classifier.js';
import { addRow, dot, pack, positions } from '../../runtime/core/inference/packed.js';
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

interface Model {
  labels: number;
  weights: Float32Array;
  embedding: Float32Array | undefined;
}

function newModel(labels: number, features: number, embedded: boolean): Model {
  return {
    labels,
    weights: new Float32Array(features * labels),
    embedding: embedded ? new Float32Array(labels * SIZE) : undefined,
  };
}

function scoresOf({ labels, weights, embedding }: Model, { features, values, vector }: Row): Float64Array {
  const scores = Float64Array.from({ length: labels }, (_, label) =>
    embedding && vector ? dot(embedding, label, vector) : 0,
  );
  for (const [index, feature] of features.entries()) addRow(scores, weights, feature, values[index] as number);
  return scores;
}

/** Temperature scaling: the factor on all scores under which the model's probabilities fit unseen rows best. */
function bestSharpness(model: Model, rows: Row[], { classifier }: Settings): number {
  const scored = rows.map((row) => ({ label: row.label, scores: scoresOf(model, row) }));
  const likelihood = (factor: number): number =>
    sumBy(scored, ({ label, scores }) => {
      const probability = softmax(scores.map((score) => score * factor))[label] as number;
      return Math.log(Math.max(probability, classifier.smallestProbability));
    });
  return maxBy(classifier.sharpnesses, likelihood) ?? 1;
}

/** Gives the loss that each row had just before it was learned from. `firstPace` is the share of the rates that it starts at. */
function train(model: Model, rows: Row[], epochs: number, firstPace: number, settings: Settings): number {
  const { wordRate, embeddingRate, dropout, smallestGradient, smallestProbability, rivalProbability, wholeEvery } =
    settings.classifier;
  const { labels, weights, embedding } = model;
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
      const step = gradient * pace * firstPace;
      for (let i = 0; i < kept.length; i += 1)
        add(weights, (kept[i] as number) + l, step * wordRate * (values[i] as number));
      if (!embedding || !vector) continue;
      for (let i = 0; i < SIZE; i += 1) add(embedding, l * SIZE + i, step * embeddingRate * (vector[i] as number));
    }
  });
  return loss;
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
    train(newModel(labels.length, features.length, embedded), trial, 1, 1, settings);
  const byWords = lossOf(false);
  const byBoth = rows.every(({ vector }) => vector) ? lossOf(true) : Infinity;
  const byFrequency =
    sumBy(trial, ({ label }) => -Math.log((counts[label] as number) / rows.length)) + labels.length - 1;
  if (Math.min(byWords, byBoth) > byFrequency - leastGain) return undefined;

  const epochs = Math.min(mostEpochs, Math.max(leastEpochs, Math.ceil(updates / rows.length)));
  const isEmbedded = byBoth < byWords * embeddingMustLeave;
  const tasks = [...new Set(examples.map(({ task }) => task))];
  const heldOut = new Set(tasks.filter((_, index) => index % settings.classifier.heldOutEvery === 0));
  const isHeldOut = (_: Row, index: number): boolean => heldOut.has(examples[index]?.task ?? '');
  const model = newModel(labels.length, features.length, isEmbedded);
  train(
    model,
    rows.filter((row, index) => !isHeldOut(row, index)),
    epochs,
    1,
    settings,
  );
  const sharpness = bestSharpness(model, rows.filter(isHeldOut), settings);
  // One gentle pass over all the rows brings in those that were held out.
  train(model, rows, 1, settings.classifier.lastPace, settings);

  const packed = (values: Float32Array) => pack(values.map((value) => value * sharpness));
  return {
    labels,
    counts,
    features,
    weights: packed(model.weights),
    ...(model.embedding && { embedding: packed(model.embedding) }),
  };
}
