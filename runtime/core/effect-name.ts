// What a tool's name says that it does.

import { wordsIn } from './effect-words.js';
import {
  AFTER_CHECK,
  ALSO_NOUNS,
  CHANGING_VERBS,
  CHANGING_VERBS_OR_NOUNS,
  DATABASES,
  OPEN_ENDED,
  READING_VERBS,
  WARNING_SIGNS,
} from './languages/effects.js';

/** `query` is a name such as `query_database`, of a tool that reads only if it says that it is read-only. */
export type NameMeaning = 'read' | 'write' | 'query' | 'unknown';

const changes = (word: string): boolean => CHANGING_VERBS.has(word) || CHANGING_VERBS_OR_NOUNS.has(word);

function isReadingVerb(word: string, index: number, words: string[]): boolean {
  const after = words.slice(index + 1);
  if (word === 'check' && after.some((other) => AFTER_CHECK.has(other))) return false;
  if (index > 0 && ALSO_NOUNS.has(word)) return after.some((other) => other.endsWith('s')) && !after.some(changes);
  return READING_VERBS.has(word);
}

export function readName(name: string): NameMeaning {
  // What stands before the last separator names a server or a module.
  const words = wordsIn(name.split(/__|[.:/]/).at(-1) ?? '');
  const verb = words.findIndex(isReadingVerb);
  const isOpenEnded = words.some((word) => OPEN_ENDED.has(word));
  // In `get_post` the word may be a noun, which a hint can settle.
  if (words.some((word) => CHANGING_VERBS.has(word))) return verb === 0 && !isOpenEnded ? 'unknown' : 'write';
  if ((verb < 0 ? words : words.slice(0, verb)).some(changes)) return 'write';
  if (words.includes('query') && (words.length === 1 || words.some((word) => DATABASES.has(word) || word === 'sql')))
    return 'query';
  return verb < 0 || isOpenEnded || WARNING_SIGNS.test(words.join(' ')) ? 'unknown' : 'read';
}
