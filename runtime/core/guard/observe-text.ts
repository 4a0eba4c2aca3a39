// Describes running text: its words, names and word pairs, the roles of its values, and its marks.

import { markOf } from '../languages/english.js';
import { READING } from '../settings.js';
import { doubtfulNotation } from '../text/notation.js';
import type { Passage, Token } from '../text/tokens.js';
import { isValue, isWord, numberIn, occurrences, START, tokensOf, wordBefore } from '../text/tokens.js';
import type { Place, TextAspect } from './channel.js';
import { numbersIn, TEXT_ASPECTS, textChannel } from './channel.js';
import type { Observation } from './observation.js';

/** The text of each value that stands in a call, with the name of its argument. */
export type BoundValues = Map<string, string>;

function opensSentence({ text }: Passage, start: number): boolean {
  const { sentenceGap } = READING;
  const before = start < sentenceGap ? `\n${text.slice(0, start)}` : text.slice(start - sentenceGap, start);
  return /[.!?\n][\s"'(*-]*$/.test(before);
}

/** Among words these only shape a sentence. Any other sign, such as a currency, an operator or an emoji, says something. */
const PUNCTUATION = /^[.,;:!'"‘’“”()\-–—…。，、；：！「」]$/;

/** The signs that say something, and each number with the signs that touch it, so that their lack shows too. */
function symbolsIn(tokens: Token[]): string[] {
  const hasWords = tokens.some(isWord);
  const symbols: string[] = tokens.length ? [] : ['(nothing)'];
  let signs = '';
  for (const [index, token] of tokens.entries()) {
    if (token.shapes.includes('number')) {
      const next = tokens[index + 1];
      const after = next && !isWord(next) && !PUNCTUATION.test(next.text) && next.text !== '?' ? next.text : '';
      symbols.push(`${signs}<number>${after}`);
    }
    if (isWord(token)) {
      signs = '';
      continue;
    }
    const saysSomething = !hasWords || !PUNCTUATION.test(token.text);
    if (saysSomething) symbols.push(token.text);
    // A dash or a bracket before an amount may make it negative.
    signs = saysSomething || /[-–(]/.test(token.text) ? signs + token.text : '';
  }
  return symbols;
}

export function readText(seen: Observation, place: Place, passage: Passage, bound: BoundValues): void {
  const tokens = tokensOf(passage);
  const found: Record<TextAspect, string[]> = {
    words: [],
    names: [],
    pairs: [],
    roles: [],
    marks: [],
    symbols: symbolsIn(tokens),
    exact: [],
  };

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

  const exact = textChannel(place, 'exact');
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
    const notation = isValue(token) && doubtfulNotation(passage, token);
    if (notation) found.marks.push(notation);
    if (isValue(token)) seen.addExact(exact, token.text);
    if (token.shapes.includes('number')) {
      // A number with too many digits to be read is out of every range.
      seen.measure(`${numbersIn(place)}"${wordBefore(tokens, index, true)}"`, numberIn(token.text) ?? Number.MAX_VALUE);
    }
    if (word !== previous) found.pairs.push(`${previous} ${word}`);
    previous = word;
  }
  found.pairs.push(`${previous} $`);
  for (const aspect of TEXT_ASPECTS) seen.add(textChannel(place, aspect), found[aspect]);
}
