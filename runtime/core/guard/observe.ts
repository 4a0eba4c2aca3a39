// Describes all of a step's input, bound or not, as named channels of features and numbers. Support is learned from
// these and checked against them. Ids and bound values are described by their form, never by their content.
import { callsMade, justFailed, previousShape } from '../chain/condition.js';
import { isScalar, type Json, type Path, typeOf, walk } from '../json.js';
import { markOf } from '../languages/english.js';
import { memoize } from '../memo.js';
import type { Exchange, Scene } from '../messages/context.js';
import { type Call, callKey, type Turn } from '../messages/message.js';
import { printPath } from '../operators/operator.js';
import { wordBefore } from '../operators/span.js';
import { structureOf } from '../text/structure.js';
import { isValue, isWord, numberIn, occurrences, type Passage, tokenize, tokensOf } from '../text/tokens.js';

const ID_KEYS = [/(^|[^a-z])(id|number|no|zip|code|phone)s?\W*$/i, /[a-z](Id|ID|Number|Code)s?\W*$/];
const LONGEST_ENUM = 4;
/** Larger numbers are ids or timestamps, for which a range means nothing. */
const LARGEST_QUANTITY = 1e9;

export class Observation {
  readonly features = new Map<string, Set<string>>();
  readonly numbers = new Map<string, number[]>();

  /** A channel with no features is still opened, so that support learns that it is always empty. */
  add(channel: string, features: Iterable<string>): void {
    const known = this.features.get(channel) ?? new Set();
    for (const feature of features) known.add(feature);
    this.features.set(channel, known);
  }

  measure(name: string, number: number): void {
    if (Math.abs(number) >= LARGEST_QUANTITY || ID_KEYS.some((key) => key.test(name))) return;
    this.numbers.set(name, [...(this.numbers.get(name) ?? []).slice(-1000), number]);
  }

  include(other: Observation): void {
    for (const [channel, features] of other.features) this.add(channel, features);
    for (const [name, numbers] of other.numbers)
      this.numbers.set(name, [...(this.numbers.get(name) ?? []), ...numbers]);
  }
}

/** A path with list positions and id-like keys left out. */
function general(path: Path): string {
  return printPath(path.map((key) => (typeof key === 'number' || /\d{3}|@/.test(key) ? '*' : key)));
}

/** Each argument's text, with the name of the argument. */
function argumentsOf(calls: Call[]): Map<string, string> {
  const named = (path: Path): string => String(path.findLast((key) => typeof key === 'string'));
  const scalars = calls.flatMap(({ args }) => walk(args).filter(([, value]) => isScalar(value) && value !== ''));
  return new Map(scalars.map(([path, value]) => [String(value), named(path)]));
}

export function quantityName(source: string, before: string): string {
  return `${source}, number after "${before}"`;
}

function readText(seen: Observation, source: string, passage: Passage, bound: Map<string, string>): void {
  const tokens = tokensOf(passage);
  const roles = new Map<number, string>();
  const found: Record<string, string[]> = { words: [], names: [], pairs: [], roles: [], marks: [] };
  const filled = new Set<string>();
  for (const [value, name] of bound) {
    const places = occurrences(passage, value);
    for (const [first, end] of places) for (let i = first; i < end; i += 1) roles.set(i, `{${name}}`);
    if (places.length && filled.has(name)) found.marks?.push(`further {${name}}`);
    if (places.length) filled.add(name);
  }
  const loose = new Set<string>();
  let previous = '^';
  for (const [index, token] of tokens.entries()) {
    const mark = markOf(token.word);
    if (mark) found.marks?.push(mark);
    if (!isWord(token)) continue;
    const role = roles.get(index);
    const named = !role && !isValue(token) && /^\p{Lu}./u.test(token.text) && !opensSentence(passage, token.start);
    const word = role ?? (named ? '<name>' : token.word);
    if (named) found.names?.push(token.word);
    else if (!role) found.words?.push(word);
    else if (previous !== role) found.roles?.push(`${previous} ${role}`);
    if (!role && isValue(token)) {
      loose.add(token.text);
      found.marks?.push(`${loose.size > 1 ? 'further' : 'unused'} ${token.shapes.at(-1)}`);
    }
    const number = token.text.length < 5 || /[.,]/.test(token.text) ? numberIn(token.text) : undefined;
    if (number !== undefined) seen.measure(quantityName(source, wordBefore(tokens, index, true)), number);
    if (word !== previous) found.pairs?.push(`${previous} ${word}`);
    previous = word;
  }
  found.pairs?.push(`${previous} $`);
  for (const [aspect, features] of Object.entries(found)) seen.add(`${source}: ${aspect}`, features);
}

function opensSentence({ text }: Passage, start: number): boolean {
  return /[.!?\n][\s"'(*-]*$/.test(`${start < 6 ? '\n' : ''}${text.slice(Math.max(0, start - 6), start)}`);
}

function readValue(seen: Observation, name: string, value: Json, echoes: Map<string, string>): void {
  if (Array.isArray(value)) seen.measure(`count(${name})`, value.length);
  if (!isScalar(value)) return;
  if (typeof value === 'number') seen.measure(name, value);
  const tokens = tokenize(String(value));
  if (echoes.has(String(value))) seen.add(name, ['<as asked>']);
  else if (typeof value === 'number')
    seen.add(name, [Number.isInteger(value) && value < 1000 ? `${value}` : '<number>']);
  else if (tokens.length <= LONGEST_ENUM) seen.add(name, [tokens.map(({ word }) => word).join(' ')]);
  else {
    seen.add(name, ['<text>']);
    readText(seen, name, { text: String(value) }, echoes);
  }
}

const readResult = memoize((result: Passage) =>
  memoize((call: Call) => {
    const seen = new Observation();
    const source = `result(${call.name})`;
    const echoes = argumentsOf([call]);
    const { value, prose } = structureOf(result);
    const fields = new Set<string>();
    if (prose) readText(seen, source, result, echoes);
    for (const [path, part] of walk(value)) {
      fields.add(`${call.name}${general(path)} (${typeOf(part)})`);
      if (path.length || !prose) readValue(seen, source + general(path), part, echoes);
    }
    return { seen, fields };
  }),
);

function readExchange(seen: Observation, { call, result }: Exchange, latest: boolean): void {
  const read = result && readResult(result)(call);
  if (read) seen.include(read.seen);
  seen.add(latest ? 'fields' : 'earlier fields', read?.fields ?? []);
  readArguments(seen, 'call', call);
}

function readArguments(seen: Observation, source: string, { name, args }: Call): void {
  const form = (text: string): string[] =>
    tokenize(text).map((token) => (isValue(token) || !isWord(token) ? token.word : 'word'));
  for (const [path, value] of walk(args)) {
    const channel = `${source}(${name})${general(path)}`;
    if (typeof value === 'number') seen.measure(channel, value);
    if (Array.isArray(value)) seen.measure(`count(${channel})`, value.length);
    if (typeof value === 'string') seen.add(channel, form(value));
  }
}

export function observe(scene: Scene, turn: Turn): Observation {
  const seen = new Observation();
  const earlier = [...argumentsOf(scene.exchanges.map(({ call }) => call))];
  const short = earlier.filter(([text]) => text.length < 80 && text.split(' ').length <= LONGEST_ENUM);
  const bound = new Map([...short, ...argumentsOf(turn.calls)]);

  readText(seen, 'message', scene.message, bound);
  for (const said of [{ text: '' }, ...scene.said.slice(0, -1)]) readText(seen, 'earlier messages', said, bound);
  for (const [hole, text] of Object.entries(scene.prompt.holes)) readText(seen, `prompt "${hole}"`, { text }, bound);
  const { value, prose } = structureOf(scene.message);
  for (const [path, part] of prose ? [] : walk(value)) readValue(seen, `message${general(path)}`, part, bound);

  seen.add('path', [...scene.tools, `${previousShape(scene)} → ${scene.path.at(-1) ?? '(none)'}`]);
  seen.add('path', scene.said.length ? [] : ['no message']);
  seen.add('fields', []);
  for (const exchange of scene.exchanges) readExchange(seen, exchange, scene.latest.includes(exchange));
  seen.add('error', justFailed(scene) ? ['failed'] : []);

  seen.add(
    'repeat',
    turn.calls.flatMap((call) => (callsMade(scene).has(callKey(call)) ? [call.name] : [])),
  );
  for (const call of turn.calls) readArguments(seen, 'argument', call);
  return seen;
}
