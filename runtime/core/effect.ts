// Guesses what a tool does from its definition. Whatever is not plainly harmless is a write.

import {
  AFTER_CHECK,
  ALSO_NOUNS,
  CHANGING_VERBS,
  CHANGING_VERBS_OR_NOUNS,
  DATABASES,
  DETERMINERS,
  FINAL_ANSWER_TOOL,
  FURTHER_VERB,
  HANDOFF_TOOL,
  OPEN_ENDED,
  READING_VERBS,
  SAYS_READ_ONLY,
} from './languages/effects.js';

/** A step is a `reply` if it calls no tool, or only one that takes the final answer. */
export type Kind = 'read' | 'write' | 'reply';

/** The parts of a tool that say what it does. */
export interface Definition {
  name: string;
  description?: string;
  readOnly?: boolean;
}

export interface Effect {
  kind: Kind;
  from: 'config' | 'hint' | 'name' | 'description';
  /** Set for a tool that is taken for a write only because nothing settles what it does. */
  unsure?: true;
}

/** `open` is a name such as `run_sql`, of a tool that does whatever its arguments say. */
type Reading = 'read' | 'write' | 'open' | 'unknown';

function wordsIn(text: string): string[] {
  const spaced = text.replace(/([a-z\d])([A-Z])/g, '$1 $2').replace(/([A-Z])([A-Z][a-z])/g, '$1 $2');
  return spaced.toLowerCase().match(/[\p{L}\d]+/gu) ?? [];
}

const changes = (word: string): boolean => CHANGING_VERBS.has(word) || CHANGING_VERBS_OR_NOUNS.has(word);

function isReadingVerb(word: string, index: number, words: string[]): boolean {
  const after = words.slice(index + 1);
  if (word === 'check' && after.some((other) => AFTER_CHECK.has(other))) return false;
  if (index > 0 && ALSO_NOUNS.has(word)) return after.some((other) => other.endsWith('s')) && !after.some(changes);
  return READING_VERBS.has(word);
}

function readName(name: string): Reading {
  if (HANDOFF_TOOL.test(name)) return 'read';
  // What stands before the last separator names a server or a module.
  const words = wordsIn(name.split(/__|[.:/]/).at(-1) ?? '');
  const verb = words.findIndex(isReadingVerb);
  if (words.some((word) => CHANGING_VERBS.has(word))) {
    // In `get_post` the word may be a noun, which a hint can settle.
    const mayBeNoun = verb === 0 && !words.some((word) => OPEN_ENDED.has(word));
    return mayBeNoun ? 'open' : 'write';
  }
  if ((verb < 0 ? words : words.slice(0, verb)).some(changes)) return 'write';
  const queriesAnything = words.includes('query') && (words.length === 1 || words.some((word) => DATABASES.has(word)));
  if (queriesAnything || words.some((word) => OPEN_ENDED.has(word))) return 'open';
  return verb < 0 ? 'unknown' : 'read';
}

/** "Searches" and "lists" are looked up as "search" and "list". */
const formsOf = (word: string): string[] => [word, word.replace(/s$/, ''), word.replace(/es$/, '')];

function readDescription(description: string): Reading {
  const words = wordsIn(description.split(/[.\n]/, 1)[0] ?? '');
  const further = Array.from(description.matchAll(FURTHER_VERB), ([, verb = '']) => verb.toLowerCase());
  // Without an article after it the first word may be a noun, as in "Store hours by city".
  const opening = DETERMINERS.has(words[1] ?? '') ? words.slice(0, 1) : [];
  // Reads and writes alike are described by what they return.
  const verbs = [...opening, ...further].flatMap(formsOf).filter((verb) => verb !== 'return');
  if (verbs.some(changes) || formsOf(words[0] ?? '').some((verb) => CHANGING_VERBS.has(verb))) return 'write';
  return formsOf(words[0] ?? '').some((verb) => isReadingVerb(verb, 0, words)) ? 'read' : 'unknown';
}

/** A tool only reads if a part of its definition says so, and no other part says otherwise. */
export function guessEffect({ name, description = '', readOnly }: Definition): Effect {
  if (readOnly === false) return { kind: 'write', from: 'hint' };
  const byName = readName(name);
  const byDescription = readDescription(description.trim());
  if (FINAL_ANSWER_TOOL.test(name)) return { kind: 'reply', from: 'name' };
  const saysReadOnly = SAYS_READ_ONLY.test(description.trim());
  if (byName === 'write' || byDescription === 'write') {
    const from = byName === 'write' ? 'name' : 'description';
    const isDisputed = readOnly || saysReadOnly || byName === 'read' || byDescription === 'read';
    return isDisputed ? { kind: 'write', from, unsure: true } : { kind: 'write', from };
  }
  if (byName === 'read') return { kind: 'read', from: 'name' };
  if (readOnly) return { kind: 'read', from: 'hint' };
  if (saysReadOnly || (byName === 'unknown' && byDescription === 'read')) return { kind: 'read', from: 'description' };
  return { kind: 'write', from: 'name', unsure: true };
}
