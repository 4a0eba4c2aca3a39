// The words of a tool's definition, and their English inflections.

import {
  ACTING_VERBS,
  CHANGING_VERBS,
  CHANGING_VERBS_OR_NOUNS,
  DESCRIBING_VERBS,
  HARMLESS_VERBS,
  READING_VERBS,
} from './languages/effects.js';

/** The words of a name in any case style, in lower case. */
export function wordsIn(name: string): string[] {
  const spaced = name.replace(/([a-z\d])([A-Z])/g, '$1 $2').replace(/([A-Z])([A-Z][a-z])/g, '$1 $2');
  return spaced.toLowerCase().match(/[\p{L}\d]+/gu) ?? [];
}

/** Whether the word is one of the verbs in any regular form: "queries", "saving", "dropped". */
export function isFormOf(verbs: Set<string>, word: string): boolean {
  const stem = word.replace(/(s|ed|ing)$/, '');
  const spellings = [word, stem, `${stem}e`, stem.replace(/e$|(?<=(.))\1$/, ''), stem.replace(/ie?$/, 'y')];
  return spellings.some((spelling) => verbs.has(spelling));
}

export const isReading = (word: string): boolean => isFormOf(READING_VERBS, word) || isFormOf(DESCRIBING_VERBS, word);

export const isHarmless = (word: string): boolean => isReading(word) || isFormOf(HARMLESS_VERBS, word);

/** Reads and writes alike are described by what they return and accept, so a harmless meaning comes first. */
export const isChanging = (word: string): boolean =>
  !isHarmless(word) && [CHANGING_VERBS, CHANGING_VERBS_OR_NOUNS, ACTING_VERBS].some((verbs) => isFormOf(verbs, word));
