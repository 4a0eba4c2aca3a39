// Evaluates a value ranker: of the values at the places that an argument has come from, which would the model pass?

import * as z from 'zod';
import { maxBy } from '../group.js';
import type { Scalar } from '../json.js';
import { isScalar, own } from '../json.js';
import { memoize } from '../memo.js';
import type { EvaluationContext } from '../messages/context.js';
import { READING } from '../settings.js';
import type { Passage } from '../text/tokens.js';
import { isWord, tokenize, tokensOf } from '../text/tokens.js';
import type { Occurrence } from './places.js';
import { holdersIn } from './places.js';
import { sigmoid } from './score.js';

export const valueRankerSchema = z.object({
  places: z.array(z.string()),
  type: z.enum(['string', 'number']),
  /** By feature. Their sum is the log-odds that the model passes a value. */
  weights: z.record(z.string(), z.number()),
});
export type ValueRanker = z.infer<typeof valueRankerSchema>;

export interface Option {
  value: string | number;
  features: string[];
}

/** A plural names the same thing as its singular. */
const stemOf = ({ text }: { text: string }): string => text.toLowerCase().replace(/(?<=\p{L}{3})s$/u, '');
const stemsIn = memoize((passage: Passage) => new Set(tokensOf(passage).filter(isWord).map(stemOf)));

/** How much of a short text stands in some passages: 0 for none of its words, 1 for some, and 2 for all. */
function mentionOf(value: Scalar, passages: Passage[]): number {
  const stems = tokenize(String(value), READING.longestSpan).filter(isWord).map(stemOf);
  const found = passages.map((passage) => stems.filter((stem) => stemsIn(passage).has(stem)).length);
  const most = Math.max(0, ...found);
  return most && 1 + Number(most === stems.length);
}

/** Who has named the value, or a field beside it, such as the name of the product whose id it is. */
function mentionsOf(value: Scalar, occurrences: Occurrence[], context: EvaluationContext): string[] {
  const speakers = {
    message: [context.message],
    messages: [...context.userMessages, context.prompt],
    reply: context.passages({ kind: 'reply' }),
  };
  const beside = occurrences.flatMap(({ record = {} }) => Object.entries(record));
  const texts = beside.filter(([, field]) => typeof field === 'string' && field !== value);
  return [['', value] as const, ...texts].flatMap(([name, text]) =>
    Object.entries(speakers).flatMap(([speaker, passages]) => {
      const mention = isScalar(text) ? mentionOf(text, passages) : 0;
      return mention ? `${speaker} names ${name} ${mention}` : [];
    }),
  );
}

const upTo = (most: number, count: number): number => Math.min(most, count);

/** The values that a ranker chooses among, each with what is known of it and of its rivals. */
export function optionsIn(context: EvaluationContext, { places, type }: Omit<ValueRanker, 'weights'>): Option[] {
  const holders = holdersIn(context);
  const found = holders.flatMap(({ byPlace }) => places.flatMap((place) => byPlace.get(place) ?? []));
  const texts = [...new Set(found.map(({ value }) => String(value)))].slice(0, READING.mostOptions);
  const options = texts.map((text) => {
    const occurrences = holders.flatMap(({ byValue }) => byValue.get(text) ?? []);
    const isPassed = occurrences.some(({ place }) => place.startsWith('call('));
    const places = occurrences.map(({ place }) => `in ${place}`);
    const mentions = new Set(mentionsOf(text, occurrences, context));
    return { text, isPassed, places, mentions };
  });

  const fresh = options.filter(({ isPassed }) => !isPassed);
  const passed = upTo(3, options.length - fresh.length);
  return options.map((option) => {
    const { text, places, mentions } = option;
    const rivals = options.filter((other) => other !== option);
    const onlyRivals = rivals.flatMap((other) => [...other.mentions].filter((mention) => !mentions.has(mention)));
    const position = upTo(3, fresh.indexOf(option));
    const features = [
      '',
      ...places,
      ...mentions,
      ...onlyRivals.map((mention) => `rival: ${mention}`),
      `fresh ${position} after ${passed}`,
      `fresh ${position}`,
      `${option.isPassed ? 'passed' : 'fresh'} of ${upTo(5, fresh.length)}`,
    ];
    return { value: type === 'number' ? Number(text) : text, features: [...new Set(features)] };
  });
}

/** The likeliest value, with the chance that the model passes it if it calls the tool. */
export function likeliestValue(
  ranker: ValueRanker,
  context: EvaluationContext,
): { value: string | number; probability: number } | undefined {
  const rated = optionsIn(context, ranker).map(({ value, features }) => ({
    value,
    probability: sigmoid(features.reduce((sum, feature) => sum + (own(ranker.weights, feature) ?? 0), 0)),
  }));
  return maxBy(
    rated.filter(({ value }) => !Number.isNaN(value)),
    ({ probability }) => probability,
  );
}
