// Measures how strange a text in open wording is to a rule.
//
// A look-alike is mostly made of familiar words: "don't close my account", "why did you close my account?". What gives it
// away is a phrase in a place that decides its meaning. So each clause is scored by those of its phrases that are new, and
// a text is as strange as its strangest clause. No clause can hide behind a familiar one.

import type { Wording } from '../chain/support.js';
import { fingerprint } from '../digest.js';
import { NEGATING_WORDS, TURNING_WORDS } from '../languages/turning-words.js';
import { memoize } from '../memo.js';
import { READING } from '../settings.js';
import type { Passage } from '../text/tokens.js';
import { isUnspaced, isWord, occurrences, START, tokensOf } from '../text/tokens.js';
import type { BoundValues } from './observe-text.js';

type PhraseKind = keyof typeof READING.phraseWeights;

export interface Phrase {
  kind: PhraseKind;
  text: string;
  fingerprint: number;
}

export interface Clause {
  length: number;
  phrases: Phrase[];
}

const END = '$';
const CLAUSE_END = /^[.,;!?。，、；！？]$/;

/** The words of each clause. A value that stands in a call is known by the name of its argument. */
export function clauseWords(passage: Passage, bound: BoundValues): string[][] {
  const roles = new Map<number, string>();
  for (const [value, name] of bound) {
    for (const [first, end] of occurrences(passage, value)) {
      for (let index = first; index < end; index += 1) roles.set(index, index === first ? `{${name}}` : '');
    }
  }
  const clauses: string[][] = [[]];
  let lastEnd = 0;
  for (const [index, token] of tokensOf(passage).entries()) {
    const word = roles.get(index) ?? (isWord(token) ? token.word : '');
    const endsClause = !roles.has(index) && CLAUSE_END.test(token.text);
    if (endsClause || passage.text.slice(lastEnd, token.start).includes('\n')) clauses.push([]);
    if (word) clauses.at(-1)?.push(word);
    lastEnd = token.end;
  }
  return clauses.filter(({ length }) => length);
}

export function readClause(words: string[], { keys, actions }: Pick<Wording, 'keys' | 'actions'>): Clause {
  const phrases: Phrase[] = [];
  const note = (kind: PhraseKind, text: string): void => {
    phrases.push({ kind, text, fingerprint: fingerprint(`${kind} ${text}`) });
  };
  const padded = [START, ...words, END];
  const add = (kind: PhraseKind, from: number, to: number): void =>
    note(kind, padded.slice(Math.max(0, from + 1), to + 2).join(' '));
  const isKey = (word: string): boolean => keys.includes(word) || actions.includes(word);

  add('opening', 0, 1);
  add('ending', words.length - 1, words.length);
  for (const [at, word] of words.entries()) {
    add('word', at, at);
    add('pair', at - 1, at);
    if (TURNING_WORDS.has(word)) {
      add('turn', at, at + 1);
      add('longTurn', at, at + 2);
    }
    if (NEGATING_WORDS.has(word)) {
      const { negationReach } = READING;
      const after = words.slice(at + 1, at + 1 + negationReach);
      const before = words.slice(Math.max(0, at - negationReach), at);
      for (const [reach, key] of after.entries()) if (isKey(key)) add('negatedKey', at, at + 1 + reach);
      // In some languages a negation ends its clause.
      if (!after.length) for (const key of before.filter(isKey)) note('negatedKey', `${key} … ${word}`);
    }
    if (keys.includes(word)) add('besideKey', at - 2, at);
    // In scripts without spaces, what turns a verb mostly follows it.
    if (keys.includes(word) && isUnspaced(word)) add('besideKey', at, at + 2);
    if (actions.includes(word)) {
      add('beforeAction', at - 2, at);
      add('longBeforeAction', at - 3, at);
    }
  }
  return { length: words.length, phrases };
}

/** Every new word and pair counts, but for less in a long clause. Each other kind of phrase counts once. */
function scoreOf({ length, phrases }: Clause, isNew: (phrase: Phrase) => boolean): number {
  const counted = new Set<PhraseKind>();
  let score = 0;
  for (const phrase of phrases.filter(isNew)) {
    const { kind } = phrase;
    const weight = READING.phraseWeights[kind];
    if (kind === 'word' || kind === 'pair') score += weight / Math.sqrt(length / READING.usualClause);
    else if (!counted.has(kind)) score += weight;
    counted.add(kind);
  }
  return score;
}

export function strangeness(clauses: Clause[], isNew: (phrase: Phrase) => boolean): number {
  return clauses.reduce((most, clause) => Math.max(most, scoreOf(clause, isNew)), 0);
}

const knownSet = memoize((known: number[]) => new Set(known));

/** What is strange about a text, in words, if it is stranger than the rule allows. */
export function strangeIn(wording: Wording, passage: Passage, bound: BoundValues): string[] | undefined {
  const words = clauseWords(passage, bound);
  const missing = wording.required.filter((word) => !words.some((clause) => clause.includes(word)));
  if (missing.length) return missing.map((word) => `no "${word}"`);

  const known = knownSet(wording.known);
  const isNew = (phrase: Phrase): boolean => !known.has(phrase.fingerprint);
  const clauses = words.map((clause) => readClause(clause, wording));
  const strange = clauses.find((clause) => scoreOf(clause, isNew) > wording.limit);
  const telling = strange?.phrases
    .filter(isNew)
    .sort((a, b) => READING.phraseWeights[b.kind] - READING.phraseWeights[a.kind]);
  return telling && [...new Set(telling.map(({ text }) => text))];
}
