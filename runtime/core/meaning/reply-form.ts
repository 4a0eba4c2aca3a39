// Reads a reply as clauses with slots: each value that it took from the request is blanked.

import type { Json } from '../json.js';
import { isDataKey, isScalar } from '../json.js';
import { DENYING_WORDS, NEGATING_WORDS } from '../languages/turning-words.js';
import { memoize, obtain } from '../memo.js';
import type { EvaluationContext } from '../messages/context.js';
import { READING } from '../settings.js';
import { structureOf } from '../text/structure.js';
import type { Passage, Token } from '../text/tokens.js';
import { isValue, isWord, numberIn, occurrences, tokensOf } from '../text/tokens.js';

/** A value in a reply that the request holds too. */
export interface Fact {
  text: string;
  start: number;
  end: number;
  /** The places of the request that hold it, such as `get_order.total`. */
  origins: string[];
}

export interface ReplyClause {
  /** In lower case. */
  parts: (string | Fact)[];
  /** What is embedded: the clause as it was written, with an X for each fact. */
  blanked: string;
  asks: boolean;
}

/** The same for values that differ only in how they are written. */
export const valueKey = (text: string): string => String(numberIn(text) ?? text.toLowerCase());

/** The places of each scalar in a value, by its `valueKey`. */
function scalarsIn(root: Json, name: string): Map<string, Set<string>> {
  const found = new Map<string, Set<string>>();
  const visit = (value: Json, place: string): void => {
    if (found.size >= READING.mostFacts || value === null || typeof value === 'boolean') return;
    if (isScalar(value)) obtain(found, valueKey(String(value).trim()), () => new Set()).add(place);
    else if (Array.isArray(value)) for (const item of value) visit(item, place);
    else for (const [key, item] of Object.entries(value)) visit(item, isDataKey(key) ? place : `${place}.${key}`);
  };
  visit(root, name);
  return found;
}

const scalarsInResult = memoize((result: Passage) => {
  const known = new Map<string, Map<string, Set<string>>>();
  return (tool: string) => obtain(known, tool, () => scalarsIn(structureOf(result).value, tool));
});

function structuredValues(context: EvaluationContext): Map<string, Set<string>>[] {
  const lastOfEach = context.tools.flatMap((tool) => context.callsTo(tool).slice(-READING.callsWithFacts));
  const { value, prose } = structureOf(context.message);
  return [
    ...lastOfEach.flatMap(({ call, result }) => (result ? [scalarsInResult(result)(call.name)] : [])),
    ...lastOfEach.map(({ call }) => scalarsIn(call.args, `${call.name}()`)),
    scalarsIn(context.prompt.holes, 'prompt'),
    ...(prose ? [] : [scalarsIn(value, 'message')]),
  ];
}

/** The running texts of a request, each with its name. */
function passagesOf(context: EvaluationContext): [string, Passage][] {
  const results = context.exchanges.slice(-READING.callsWithFacts);
  return [
    ...context.userMessages.map((message): [string, Passage] => ['message', message]),
    ['prompt', context.prompt],
    ...results.flatMap(({ call, result }): [string, Passage][] =>
      result && structureOf(result).prose ? [[call.name, result]] : [],
    ),
  ];
}

/** Capitalised words in a row, inside a sentence. */
export const NAME = /(?<=[\p{L},:] )\p{Lu}[\p{L}'-]*\p{Ll}(?: \p{Lu}[\p{L}'-]*\p{Ll})*/gu;

/** `plain` holds the request's values that are read as words, such as a status. Of facts that overlap, the longest stays. */
export function factsIn(reply: Passage, context: EvaluationContext, plain: readonly string[]): Fact[] {
  const tokens = tokensOf(reply);
  const lower = reply.text.toLowerCase();
  const found = new Map<string, Fact>();
  const note = ([first, end]: [number, number], origins: Iterable<string>): void => {
    const range = { start: (tokens[first] as Token).start, end: (tokens[end - 1] as Token).end };
    const text = reply.text.slice(range.start, range.end);
    obtain(found, `${first} ${end}`, () => ({ ...range, text, origins: [] })).origins.push(...origins);
  };

  const values = [...tokens.entries()].filter(([, token]) => isValue(token));
  for (const scalars of structuredValues(context)) {
    for (const [index, { text }] of values) {
      const origins = scalars.get(valueKey(text));
      if (origins) note([index, index + 1], origins);
    }
    for (const [key, origins] of scalars) {
      if (key.length < 2 || !lower.includes(key) || plain.includes(key)) continue;
      for (const range of occurrences(reply, key)) note(range, origins);
    }
  }
  const copied = [...values.map(([, { text }]) => text), ...(reply.text.match(NAME) ?? [])];
  for (const [origin, passage] of copied.length ? passagesOf(context) : []) {
    for (const text of copied.filter((one) => !plain.includes(valueKey(one)) && occurrences(passage, one).length)) {
      for (const range of occurrences(reply, text)) note(range, [origin]);
    }
  }

  const kept: Fact[] = [];
  for (const fact of [...found.values()].sort((a, b) => b.text.length - a.text.length)) {
    if (kept.every(({ start, end }) => fact.end <= start || fact.start >= end)) kept.push(fact);
  }
  return kept.sort((a, b) => a.start - b.start);
}

const CLAUSE_END = /^[.,;:!?。，、；：！？]$/;
/** These only lay a text out. Any other sign, such as a currency, is read as a word. */
const LAYOUT = /^['"‘’“”()*_`\-–—…]$/;

export function clausesOf(reply: Passage, facts: Fact[]): ReplyClause[] {
  const clauses: ReplyClause[] = [];
  let open: ReplyClause | undefined;
  let lastEnd = 0;
  for (const token of tokensOf(reply)) {
    if (token.start < lastEnd) continue;
    const fact = facts.find(({ start }) => start === token.start);
    const gap = reply.text.slice(lastEnd, token.start);
    lastEnd = fact?.end ?? token.end;
    if (!fact && CLAUSE_END.test(token.text)) {
      if (open && /[?？]/.test(token.text)) open.asks = true;
      open = undefined;
    } else if (fact || isWord(token) || !LAYOUT.test(token.text)) {
      if (!open || gap.includes('\n')) {
        open = { parts: [], blanked: '', asks: false };
        clauses.push(open);
      }
      open.parts.push(fact ?? token.text.toLowerCase().replace('’', "'"));
      open.blanked += (open.blanked && gap ? ' ' : '') + (fact ? 'X' : token.text);
    }
  }
  return clauses;
}

/** A clause with each fact named by its slot. */
export interface NamedClause extends Pick<ReplyClause, 'blanked' | 'asks'> {
  words: string[];
  slots: string[];
  /** The same for clauses with the same words and slots. */
  key: string;
  negated: boolean;
  /** The numbers and signs that no slot explains. */
  literals: string[];
}

export function named({ parts, blanked, asks }: ReplyClause, slotOf: (fact: Fact) => string): NamedClause {
  const words = parts.filter((part) => typeof part === 'string');
  const slots = parts.filter((part) => typeof part !== 'string').map(slotOf);
  const key =
    parts.map((part) => (typeof part === 'string' ? part : `{${slotOf(part)}}`)).join(' ') + (asks ? '?' : '');
  const negated = words.some((word) => NEGATING_WORDS.has(word) || DENYING_WORDS.has(word));
  return {
    blanked,
    asks,
    words,
    slots,
    key,
    negated,
    literals: words.filter((word) => !/^['\p{L}\p{M}-]+$/u.test(word)),
  };
}

/** Clauses can say the same only if they have the same facts in the same order, numbers, polarity and question. */
export function marksOf({ slots, literals, negated, asks }: NamedClause): string {
  return JSON.stringify([slots, literals, negated, asks]);
}
