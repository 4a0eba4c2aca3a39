// Describes all of a step's input, bound or not, as channels of features and numbers. Support is learned from these
// and checked against them. Ids and bound values are described by their form, never by their content.

import type { Json, Path } from '../json.js';
import { isDataKey, isScalar, printPath, typeOf, walk } from '../json.js';
import { ID_KEYS, markOf } from '../languages/english.js';
import { memoize, obtain } from '../memo.js';
import type { EvaluationContext, Exchange } from '../messages/context.js';
import { callKey } from '../messages/identity.js';
import type { Call, Turn } from '../messages/message.js';
import { READING } from '../settings.js';
import { structureOf } from '../text/structure.js';
import type { Passage, Token } from '../text/tokens.js';
import { isValue, isWord, numberIn, occurrences, START, tokenize, tokensOf, wordBefore } from '../text/tokens.js';
import type { Channel, Origin, Place, TextAspect } from './channel.js';
import { MESSAGE, placeName, runChannel, TEXT_ASPECTS, textChannel, valueChannel } from './channel.js';

/** The numbers that were seen under one name. */
export interface Extent {
  first: number;
  low: number;
  high: number;
}

export class Observation {
  /** By the channel's name. */
  readonly channels = new Map<string, { channel: Channel; features: Set<string> }>();
  readonly numbers = new Map<string, Extent>();

  /** A channel with no features is still opened, so that support learns that it is always empty. */
  add(channel: Channel, features: Iterable<string>): void {
    const seen = obtain(this.channels, channel.name, () => ({ channel, features: new Set() }));
    for (const feature of features) seen.features.add(feature);
  }

  measure(name: string, number: number): void {
    if (Math.abs(number) >= READING.largestQuantity || ID_KEYS.some((key) => key.test(name))) return;
    this.#extend(name, { first: number, low: number, high: number });
  }

  include(other: Observation): void {
    for (const { channel, features } of other.channels.values()) this.add(channel, features);
    for (const [name, extent] of other.numbers) this.#extend(name, extent);
  }

  #extend(name: string, added: Extent): void {
    const { first, low, high } = this.numbers.get(name) ?? added;
    this.numbers.set(name, { first, low: Math.min(low, added.low), high: Math.max(high, added.high) });
  }
}

/** The text of each value that stands in a call, with the name of its argument. */
type BoundValues = Map<string, string>;

function placeIn(origin: Origin, path: Path = []): Place {
  return { origin, path: printPath(path.map((key) => (isDataKey(key) ? '*' : key))) };
}

function argumentsOf(calls: Call[]): BoundValues {
  const bound: BoundValues = new Map();
  for (const { args } of calls) {
    for (const [path, value] of walk(args)) {
      if (isScalar(value) && value !== '')
        bound.set(String(value), String(path.findLast((key) => typeof key === 'string')));
    }
  }
  return bound;
}

function opensSentence({ text }: Passage, start: number): boolean {
  const { sentenceGap } = READING;
  const before = start < sentenceGap ? `\n${text.slice(0, start)}` : text.slice(start - sentenceGap, start);
  return /[.!?\n][\s"'(*-]*$/.test(before);
}

function readText(seen: Observation, place: Place, passage: Passage, bound: BoundValues): void {
  const tokens = tokensOf(passage);
  const found: Record<TextAspect, string[]> = { words: [], names: [], pairs: [], roles: [], marks: [] };

  // A token that is an argument's value is known by that argument's name, which is its role.
  const roles = new Map<number, string>();
  const filled = new Set<string>();
  for (const [value, name] of bound) {
    const runs = occurrences(passage, value);
    if (!runs.length) continue;
    for (const [first, end] of runs) for (let i = first; i < end; i += 1) roles.set(i, `{${name}}`);
    if (filled.has(name)) found.marks.push(`further {${name}}`);
    filled.add(name);
  }

  const unusedValues = new Set<string>();
  let previous = START;
  for (const [index, token] of tokens.entries()) {
    const mark = markOf(token.word);
    if (mark) found.marks.push(mark);
    if (!isWord(token)) continue;
    const role = roles.get(index);
    const isName = !role && !isValue(token) && /^\p{Lu}./u.test(token.text) && !opensSentence(passage, token.start);
    const word = role ?? (isName ? '<name>' : token.word);
    if (isName) found.names.push(token.word);
    else if (!role) found.words.push(word);
    else if (previous !== role) found.roles.push(`${previous} ${role}`);
    if (!role && isValue(token)) {
      unusedValues.add(token.text);
      found.marks.push(`${unusedValues.size > 1 ? 'further' : 'unused'} ${token.shapes.at(-1)}`);
    }
    const mayBeQuantity = token.text.length < READING.shortestNumericId || /[.,]/.test(token.text);
    const number = mayBeQuantity ? numberIn(token.text) : undefined;
    if (number !== undefined)
      seen.measure(`${placeName(place)}, number after "${wordBefore(tokens, index, true)}"`, number);
    if (word !== previous) found.pairs.push(`${previous} ${word}`);
    previous = word;
  }
  found.pairs.push(`${previous} $`);
  for (const aspect of TEXT_ASPECTS) seen.add(textChannel(place, aspect), found[aspect]);
}

function readValue(seen: Observation, place: Place, value: Json, bound: BoundValues): void {
  const channel = valueChannel(place);
  if (Array.isArray(value)) seen.measure(`count(${channel.name})`, value.length);
  if (!isScalar(value)) return;
  if (typeof value === 'number') seen.measure(channel.name, value);
  const passage = { text: String(value) };
  if (bound.has(passage.text)) {
    seen.add(channel, ['<as asked>']);
  } else if (typeof value === 'number') {
    seen.add(channel, [Number.isInteger(value) && value < READING.largestCode ? passage.text : '<number>']);
  } else if (tokensOf(passage).length <= READING.longestEnum) {
    seen.add(channel, [
      tokensOf(passage)
        .map(({ word }) => word)
        .join(' '),
    ]);
  } else {
    seen.add(channel, ['<text>']);
    readText(seen, place, passage, bound);
  }
}

/** A result stays in every later request of its run, so it is read once. */
const readResult = memoize((result: Passage) =>
  memoize((call: Call) => {
    const seen = new Observation();
    const origin: Origin = { kind: 'result', tool: call.name };
    const bound = argumentsOf([call]);
    const { value, prose } = structureOf(result);
    const fields = new Set<string>();
    if (prose) readText(seen, placeIn(origin), result, bound);
    for (const [path, part] of walk(value)) {
      const place = placeIn(origin, path);
      fields.add(`${call.name}${place.path} (${typeOf(part)})`);
      if (path.length || !prose) readValue(seen, place, part, bound);
    }
    return { seen, fields };
  }),
);

function readArguments(seen: Observation, kind: 'call' | 'argument', { name, args }: Call): void {
  const formOf = (token: Token): string => (isValue(token) || !isWord(token) ? token.word : 'word');
  for (const [path, value] of walk(args)) {
    const channel = valueChannel(placeIn({ kind, tool: name }, path));
    if (typeof value === 'number') seen.measure(channel.name, value);
    if (Array.isArray(value)) seen.measure(`count(${channel.name})`, value.length);
    if (typeof value === 'string') seen.add(channel, tokenize(value).map(formOf));
  }
}

function readExchange(seen: Observation, { call, result }: Exchange, isLatest: boolean): void {
  const read = result && readResult(result)(call);
  if (read) seen.include(read.seen);
  seen.add(runChannel(isLatest ? 'fields' : 'earlier fields'), read?.fields ?? []);
  readArguments(seen, 'call', call);
}

/** Those of the turn, and the short ones of earlier calls. A long argument is the model's prose, and no value. */
function boundValuesOf(context: EvaluationContext, turn: Turn): BoundValues {
  const earlier = [...argumentsOf(context.exchanges.map(({ call }) => call))];
  const isShort = (text: string): boolean =>
    text.length < READING.longestBoundValue && text.split(' ').length <= READING.longestEnum;
  return new Map([...earlier.filter(([text]) => isShort(text)), ...argumentsOf(turn.calls)]);
}

const NO_TEXT: Passage = { text: '' };

export function observe(context: EvaluationContext, turn: Turn): Observation {
  const seen = new Observation();
  const bound = boundValuesOf(context, turn);

  readText(seen, MESSAGE, context.message, bound);
  for (const message of [NO_TEXT, ...context.userMessages.slice(0, -1)]) {
    readText(seen, placeIn({ kind: 'earlier messages' }), message, bound);
  }
  for (const [name, passage] of context.prompt.holePassages)
    readText(seen, placeIn({ kind: 'hole', name }), passage, bound);
  const { value, prose } = structureOf(context.message);
  if (!prose) for (const [path, part] of walk(value)) readValue(seen, placeIn(MESSAGE.origin, path), part, bound);

  seen.add(runChannel('path'), [...context.tools, `${context.shapeOfTurn(1)} → ${context.shapeOfTurn(0)}`]);
  if (!context.userMessages.length) seen.add(runChannel('path'), ['no message']);
  seen.add(runChannel('fields'), []);
  for (const exchange of context.exchanges) readExchange(seen, exchange, context.latest.includes(exchange));
  seen.add(runChannel('error'), context.justFailed ? ['failed'] : []);

  const repeated = turn.calls.filter((call) => context.hasMade(callKey(call)));
  seen.add(
    runChannel('repeat'),
    repeated.map(({ name }) => name),
  );
  for (const call of turn.calls) readArguments(seen, 'argument', call);
  return seen;
}
