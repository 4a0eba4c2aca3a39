// Splits text into tokens in linear time, and names the shapes by which ids, numbers and addresses are recognised.

import { memoize } from '../memo.js';
import { READING } from '../settings.js';

export interface Token {
  text: string;
  start: number;
  end: number;
  /** Lower case; for an id, a number or an address, its shape in angle brackets. */
  word: string;
  /** From the narrowest to the widest. Empty for ordinary words. */
  shapes: string[];
}

export interface Passage {
  text: string;
}

// Scripts written without spaces give one token a character.
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
const LETTERS = String.raw`[[\p{L}\p{N}\p{M}]--${UNSPACED}]{1,200}`;
const SIGN = String.raw`(?:(?<![\p{L}\p{N}])-(?=\d))?`;
const JOINER = String.raw`(?:[\-_.@\/:+]|(?<=\d),(?=\d{3}(?!\d)))`;
const CLITIC = String.raw`(?<=\p{L})['’]\p{L}{1,2}(?!\p{L})`;
const TOKEN = new RegExp(`${SIGN}${LETTERS}(?:${JOINER}${LETTERS}){0,40}|${CLITIC}|\\S`, 'gv');
const NUMBER = /^-?\d+(,\d{3})*(\.\d+)?$/;

function pattern(text: string): string {
  return text.replace(/[\p{L}\p{N}]+/gu, (part) => {
    if (/^\d+$/.test(part)) return '9';
    const letter = part === part.toLowerCase() ? 'a' : 'A';
    return /^\D+$/.test(part) ? letter : /^\D+\d+$/.test(part) ? `${letter}9` : 'X';
  });
}

function shapesOf(text: string): string[] {
  if (text.length > 1 && text.includes('@')) return ['email'];
  if (!/\d/.test(text)) return /^[A-Z]{5,}$/.test(text) ? [`id of ${text.length}`] : [];
  if (NUMBER.test(text)) return /^\d+$/.test(text) ? [`${text.length} digits`, 'number'] : ['number'];
  const prefix = /^\p{L}{1,5}(?=[-_]?\d)/u.exec(text)?.[0];
  const literal = prefix === undefined ? [] : [`"${prefix}"${pattern(text.slice(prefix.length))}`];
  return [...literal, pattern(text), `id of ${text.length}`, 'id'];
}

function wordOf(text: string, shapes: string[]): string {
  if (shapes.includes('id')) return text.length > 24 || pattern(text).includes('X') ? '<id>' : `<${pattern(text)}>`;
  const widest = shapes.at(-1);
  return widest === 'number' || widest === 'email' ? `<${widest}>` : text.toLowerCase().replace('’', "'");
}

const NO_SHAPES: string[] = [];
const PLAIN_WORD = /^[A-Za-z][a-z]*$/;

function tokenAt(text: string, start: number): Token {
  const end = start + text.length;
  // Most tokens are plain words, which need none of the tests for a shape.
  if (PLAIN_WORD.test(text)) return { text, start, end, word: text.toLowerCase(), shapes: NO_SHAPES };
  const shapes = shapesOf(text);
  return { text, start, end, word: wordOf(text, shapes), shapes };
}

/** With `most`, only so many tokens are read from the start of the text. */
export function tokenize(text: string, most = Infinity): Token[] {
  const tokens: Token[] = [];
  TOKEN.lastIndex = 0;
  while (tokens.length < most) {
    const match = TOKEN.exec(text);
    if (!match) break;
    tokens.push(tokenAt(match[0], match.index));
  }
  return tokens;
}

export const tokensOf: (passage: Passage) => Token[] = memoize((passage: Passage) => tokenize(passage.text));

/** An id, a number or an address: something to copy, not to understand. */
export function isValue(token: Token): boolean {
  return token.word.length > 1 && token.word.startsWith('<');
}

const UNSPACED_START = new RegExp(`^${UNSPACED}`, 'u');

/** Whether a word is one character of a script that is written without spaces. */
export const isUnspaced = (word: string): boolean => UNSPACED_START.test(word);

export function isWord(token: Token): boolean {
  return /[\p{L}\p{N}]/u.test(token.text);
}

export function numberIn(text: string): number | undefined {
  const number = NUMBER.test(text) ? Number(text.replaceAll(',', '')) : Number.NaN;
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : undefined;
}

/** The one number in a short text such as `85%`, `$12.50`, `250ms` or `3 days`. */
export function quantityIn(text: string): number | undefined {
  return numberIn(/^[^\p{L}\d-]{0,3}(-?[\d,.]*\d)[^\d]{0,20}$/u.exec(text)?.[1] ?? '');
}

const lowerOf = memoize(({ text }: Passage) => text.toLowerCase());

const HEAD = 16;
/** Keeps the search linear where a long value and the text are both one piece over and over. */
const MOST_PASSES = 2 * HEAD;

/** The runs of tokens, as [first, past the last], whose text is `value` in any letter case. */
export function occurrences(passage: Passage, value: string): [number, number][] {
  const { text } = passage;
  const wanted = value.toLowerCase();
  const found: [number, number][] = [];
  if (!lowerOf(passage).includes(wanted)) return found;
  const tokens = tokensOf(passage);
  const head = value.slice(0, HEAD).toLowerCase();
  let room = MOST_PASSES * text.length;
  for (const [first, { start, end: tokenEnd }] of tokens.entries()) {
    const end = start + value.length;
    if (tokenEnd > end || text.slice(start, Math.min(end, start + HEAD)).toLowerCase() !== head) continue;
    room -= value.length;
    if (room < 0) break;
    if (text.slice(start, end).toLowerCase() !== wanted) continue;
    let last = first;
    while ((tokens[last]?.end ?? end) < end) last += 1;
    if (tokens[last]?.end === end) found.push([first, last + 1]);
  }
  return found;
}

/** The distinct words of a passage, with ids and numbers as their shapes. */
export const wordsOf: (passage: Passage) => Set<string> = memoize(
  (passage: Passage) => new Set(tokensOf(passage).map(({ word }) => word)),
);

/** What stands for the start of a text where a word before is wanted. */
export const START = '^';
/** What stands for the end of a clause: a full stop, a comma or the like, or the end of the line. */
export const STOP = '.';

/** The word before a token. With `pastPunctuation`, signs such as `:` or `#` between the two are passed over. */
export function wordBefore(tokens: Token[], index: number, pastPunctuation: boolean): string {
  const furthest = pastPunctuation ? index - 1 - READING.punctuationPassed : index - 1;
  let previous = index - 1;
  while (previous >= 0 && previous > furthest && !isWord(tokens[previous] as Token)) previous -= 1;
  return tokens[previous]?.word ?? START;
}

export function wordAfter(passage: Passage, index: number): string {
  const tokens = tokensOf(passage);
  const next = tokens[index + 1];
  const ends = !next || /^[.,;!?。？！]$/.test(next.text);
  return ends || passage.text.slice(tokens[index]?.end, next.start).includes('\n') ? STOP : next.word;
}
