// Evaluates a span tagger: a linear-chain conditional random field over tokens.
// State 0 is "outside"; label i begins a span in state 2i + 1 and continues it in state 2i + 2.

import * as z from 'zod';
import { memoize } from '../memo.js';
import { READING } from '../settings.js';
import { type Passage, tokensOf } from '../text/tokens.js';
import { softmax } from './classifier.js';
import { addRow, packedSchema, positions, unpack } from './packed.js';

export const taggerSchema = z.object({
  labels: z.array(z.string()),
  features: z.array(z.string()),
  /** A row for each feature, a column for each state. */
  weights: packedSchema,
  /** A row for each state moved from. */
  transitions: packedSchema,
});
export type Tagger = z.infer<typeof taggerSchema>;

export interface Tagging {
  spans: { label: string; text: string }[];
  /** Of this very set of spans. */
  probability: number;
}

/** These are hundreds of times the size of their text, so they are not kept. */
export function tokenFeatures(passage: Passage): string[][] {
  const tokens = tokensOf(passage);
  const word = (index: number): string => tokens[index]?.word ?? '^';
  const forms = tokens.map(({ text }) =>
    text
      .replace(/\p{Lu}+/gu, 'A')
      .replace(/\p{Ll}+/gu, 'a')
      .replace(/\d+/g, '9'),
  );
  const form = (index: number): string => forms[index] ?? '^';
  return tokens.map(({ text }, i) => [
    '',
    ...[-2, -1, 0, 1, 2].map((offset) => `${offset} ${word(i + offset)}`),
    ...[-3, -4, -5].map((offset) => `before ${word(i + offset)}`),
    ...[3, 4, 5].map((offset) => `after ${word(i + offset)}`),
    `-2-1 ${word(i - 2)} ${word(i - 1)}`,
    `-1+0 ${word(i - 1)} ${word(i)}`,
    `+0+1 ${word(i)} ${word(i + 1)}`,
    `+1+2 ${word(i + 1)} ${word(i + 2)}`,
    `text ${text.length < 5 ? text : ''}`,
    `start ${word(i).slice(0, 3)}`,
    `end ${word(i).slice(-3)}`,
    `form ${form(i)}`,
    `forms ${form(i - 1)} ${form(i)}`,
    `next forms ${form(i)} ${form(i + 1)}`,
    `led ${word(i - 1)} ${form(i)}`,
  ]);
}

/** For each token, the positions of those of its features that a tagger knows. */
export function rowsOf(passage: Passage, features: string[]): number[][] {
  const known = positions(features);
  return tokenFeatures(passage).map((names) => names.map((name) => known.get(name)).filter((row) => row !== undefined));
}

/** The exponential of each transition's weight. A span can only be continued from its own states. */
export function movesOf(transitions: Float32Array, states: number): Float64Array {
  const moves = new Float64Array(states * states);
  for (let from = 0; from < states; from += 1) {
    for (let to = 0; to < states; to += 1) {
      const open = to === 0 || to % 2 === 1 || from === to || from === to - 1;
      if (open) moves[from * states + to] = Math.exp(transitions[from * states + to] as number);
    }
  }
  return moves;
}

export function emissionsOf(rows: number[][], weights: Float32Array, states: number): Float64Array[] {
  return rows.map((features) => {
    const scores = new Float64Array(states);
    for (const row of features) addRow(scores, weights, row, 1);
    return softmax(scores);
  });
}

/** For each token, the probability of each state given the tokens so far, and the factor that made them sum to 1. */
export function forward(emissions: Float64Array[], moves: Float64Array): { beliefs: Float64Array; total: number }[] {
  let previous: Float64Array = Float64Array.of(1);
  return emissions.map((emission) => {
    const states = emission.length;
    const beliefs = new Float64Array(states);
    let total = 0;
    for (let to = 0; to < states; to += 1) {
      let sum = 0;
      const continues = to > 0 && to % 2 === 0;
      const end = continues ? Math.min(to + 1, previous.length) : previous.length;
      for (let from = continues ? to - 1 : 0; from < end; from += 1) {
        sum += (previous[from] as number) * (moves[from * states + to] as number);
      }
      beliefs[to] = sum * (emission[to] as number);
      total += beliefs[to] as number;
    }
    for (let to = 0; to < states; to += 1) beliefs[to] = (beliefs[to] as number) / total;
    previous = beliefs;
    return { beliefs, total };
  });
}

function decode({ labels, features, weights, transitions }: Tagger, passage: Passage): Tagging {
  const tokens = tokensOf(passage);
  if (tokens.length > READING.longestTagged) return { spans: [], probability: 0 };
  const states = 2 * labels.length + 1;
  const emissions = emissionsOf(rowsOf(passage, features), unpack(weights), states);
  const moves = movesOf(unpack(transitions), states);

  type Trail = { state: number; probability: number; from?: Trail };
  let trails: Trail[] = [{ state: 0, probability: 1 }];
  for (const [index, { total }] of forward(emissions, moves).entries()) {
    trails = Array.from(emissions[index] ?? [], (emission, state) => {
      const via = (trail: Trail): number => trail.probability * (moves[trail.state * states + state] as number);
      const from = trails.reduce((best, trail) => (via(trail) > via(best) ? trail : best));
      return { state, from, probability: (via(from) * emission) / total };
    });
  }

  const best = trails.reduce((a, b) => (b.probability > a.probability ? b : a));
  const spans: Tagging['spans'] = [];
  let end: number | undefined;
  for (let [trail, index] = [best, tokens.length - 1]; trail.from; trail = trail.from, index -= 1) {
    if (trail.state) end ??= tokens[index]?.end;
    if (trail.state % 2 === 0) continue;
    spans.unshift({ label: labels[(trail.state - 1) / 2] ?? '', text: passage.text.slice(tokens[index]?.start, end) });
    end = undefined;
  }
  return { spans, probability: best.probability };
}

const taggings = memoize((tagger: Tagger) => memoize((passage: Passage) => decode(tagger, passage)));

export function tag(tagger: Tagger, passage: Passage): Tagging {
  return taggings(tagger)(passage);
}
