// Describes all of a step's input, bound or not, as channels of features and numbers. Support is learned from these
// and checked against them. Ids and bound values are described by their form and by a fingerprint, never by their content.

import { append } from '../group.js';
import type { Path } from '../json.js';
import { isDataKey, isScalar, printPath, walk } from '../json.js';
import { memoize, obtain } from '../memo.js';
import type { EvaluationContext } from '../messages/context.js';
import { isFailure } from '../messages/failure.js';
import { callKey } from '../messages/identity.js';
import type { Call, Result, Turn } from '../messages/message.js';
import { wordsIn } from '../messages/message.js';
import { READING } from '../settings.js';
import { structureOf } from '../text/structure.js';
import type { Passage, Token } from '../text/tokens.js';
import { isValue, isWord, tokenize } from '../text/tokens.js';
import type { Origin, Place } from './channel.js';
import { MESSAGE, REPLY, runChannel, TEXT_ASPECTS, textChannel, valueChannel } from './channel.js';
import { includeAll, Observation } from './observation.js';
import type { StructureReading, Texts } from './observe-structure.js';
import { readStructure } from './observe-structure.js';
import type { BoundValues } from './observe-text.js';
import { readText } from './observe-text.js';

export type { Extent } from './observation.js';
export { Observation };

/** Whether the running text at a place is of any interest. */
export type TextFilter = (place: Place) => boolean;

function placeIn(origin: Origin, path: Path = []): Place {
  return { origin, path: printPath(path.map((key) => (isDataKey(key) ? '*' : key))) };
}

const argumentsOf = memoize(({ args }: Call): BoundValues => {
  const bound: BoundValues = new Map();
  for (const [path, value] of walk(args)) {
    if (isScalar(value) && value !== '')
      bound.set(String(value), String(path.findLast((key) => typeof key === 'string')));
  }
  return bound;
});

function readArguments(seen: Observation, kind: 'call' | 'argument', { name, args }: Call): void {
  const formOf = (token: Token): string => (isValue(token) || !isWord(token) ? token.word : 'word');
  for (const [path, value] of walk(args)) {
    const channel = valueChannel(placeIn({ kind, tool: name }, path));
    if (typeof value === 'number') seen.measure(channel.name, value);
    if (Array.isArray(value)) seen.measure(`count(${channel.name})`, value.length);
    if (typeof value === 'string') seen.add(channel, tokenize(value).map(formOf));
  }
}

/** An exchange stays in every later request of its run, so it is read once. */
const exchangeReadings = new WeakMap<Result, { call: Call; reading: StructureReading }>();

function readExchange(call: Call, result: Result): StructureReading {
  const known = exchangeReadings.get(result);
  if (known?.call === call) return known.reading;
  const origin: Origin = { kind: 'result', tool: call.name };
  const reading = readStructure(origin, result.text, structureOf(result), argumentsOf(call));
  reading.fields = reading.fields.map((field) => call.name + field);
  readArguments(reading.seen, 'call', call);
  exchangeReadings.set(result, { call, reading });
  return reading;
}

/**
 * Does the slow part of `observe` ahead of it, a result at a time, so that the caller can pause or give up in between.
 * Yields the number of characters that each piece of work has read.
 */
export function* readAhead({ exchanges }: EvaluationContext, wanted: TextFilter): Generator<number> {
  const wantedAt = new Map<string, boolean>();
  for (const { call, result } of exchanges) {
    if (!result) continue;
    const isNew = !exchangeReadings.has(result);
    const reading = readExchange(call, result);
    if (isNew) yield result.text.length;
    for (const [name, texts] of reading.texts) {
      if (texts.isRead || !obtain(wantedAt, name, () => wanted(texts.place))) continue;
      texts.read();
      yield texts.texts.reduce((sum, text) => sum + text.length, 0);
    }
  }
}

function readExchanges(seen: Observation, context: EvaluationContext, wanted: TextFilter): void {
  const { exchanges, latest, sinceMessage } = context;
  const values: Observation[] = [];
  const textsByPlace = new Map<string, Texts[]>();
  const firstOfLatest = exchanges.length - latest.length;
  for (const [index, { call, result }] of exchanges.entries()) {
    const reading = result && readExchange(call, result);
    seen.add(runChannel(index >= firstOfLatest ? 'fields' : 'earlier fields'), reading?.fields ?? []);
    if (index >= exchanges.length - sinceMessage.length) {
      seen.add(runChannel('known fields'), reading?.fields ?? []);
      if (result && isFailure(result)) seen.add(runChannel('known fields'), [`${call.name} failed`]);
    }
    if (reading) values.push(reading.seen);
    else readArguments(seen, 'call', call);
    for (const [name, texts] of reading?.texts ?? []) append(textsByPlace, name, texts);
  }
  includeAll(seen, values);
  for (const all of textsByPlace.values()) {
    if (!all[0] || !wanted(all[0].place)) continue;
    const parts = all.map((texts) => texts.read());
    includeAll(seen, parts);
  }
}

/** Those of the turn, and the short ones of earlier calls. A long argument is the model's prose, and no value. */
export function boundValuesOf(context: EvaluationContext, turn: Turn): BoundValues {
  const bound: BoundValues = new Map();
  for (const { call } of context.exchanges) {
    for (const [text, name] of argumentsOf(call)) {
      const isShort = text.length < READING.longestBoundValue && text.split(' ').length <= READING.longestEnum;
      if (isShort) bound.set(text, name);
    }
  }
  for (const call of turn.calls) for (const [text, name] of argumentsOf(call)) bound.set(text, name);
  return bound;
}

const NO_TEXT: Passage = { text: '' };
const EARLIER_MESSAGES = placeIn({ kind: 'earlier messages' });
const ASIDE = placeIn({ kind: 'aside' });

/** What the model said beside its last call. A served call has no such words, so their lack is never strange. */
function readAside(seen: Observation, context: EvaluationContext, bound: BoundValues): void {
  const text = wordsIn(context.latest[0]?.turn.parts ?? []);
  if (text) readText(seen, ASIDE, { text }, bound);
  else for (const aspect of TEXT_ASPECTS) seen.add(textChannel(ASIDE, aspect), []);
}

function readMessages(seen: Observation, context: EvaluationContext, bound: BoundValues, wanted: TextFilter): void {
  const { message, userMessages, prompt } = context;
  if (wanted(MESSAGE)) readText(seen, MESSAGE, message, bound);
  if (wanted(EARLIER_MESSAGES)) {
    for (const earlier of [NO_TEXT, ...userMessages.slice(0, -1)]) readText(seen, EARLIER_MESSAGES, earlier, bound);
  }
  if (wanted(REPLY)) readText(seen, REPLY, context.answeredReply ?? NO_TEXT, bound);
  if (wanted(ASIDE)) readAside(seen, context, bound);
  for (const [name, passage] of prompt.holePassages) {
    const place = placeIn({ kind: 'hole', name });
    if (wanted(place)) readText(seen, place, passage, bound);
  }
  const structure = structureOf(message);
  if (structure.prose) return;
  const reading = readStructure(MESSAGE.origin, message.text, structure, bound);
  seen.include(reading.seen);
  for (const texts of reading.texts.values()) if (wanted(texts.place)) seen.include(texts.read());
}

/** Running text is left out at the places that are not `wanted`. */
export function observe(context: EvaluationContext, turn: Turn, wanted: TextFilter = () => true): Observation {
  const seen = new Observation();
  readMessages(seen, context, boundValuesOf(context, turn), wanted);

  seen.add(runChannel('path'), [...context.tools, `${context.shapeOfTurn(1)} → ${context.shapeOfTurn(0)}`]);
  if (!context.userMessages.length) seen.add(runChannel('path'), ['no message']);
  const time = context.prompt.clock?.toISOString();
  if (time) {
    seen.add(runChannel('hour'), [time.slice(11, 13)]);
    seen.add(runChannel('day'), [time.slice(0, 10)]);
  }
  // These two say what `path` and `fields` do, whatever the order of the run's reads.
  seen.add(runChannel('tools'), context.userMessages.length ? context.tools : ['no message', ...context.tools]);
  seen.add(runChannel('known fields'), []);
  seen.add(runChannel('fields'), []);
  readExchanges(seen, context, wanted);
  seen.add(runChannel('error'), context.justFailed ? ['failed'] : []);

  const repeated = turn.calls.filter((call) => context.hasMade(callKey(call)));
  seen.add(
    runChannel('repeat'),
    repeated.map(({ name }) => name),
  );
  for (const call of turn.calls) readArguments(seen, 'argument', call);
  return seen;
}
