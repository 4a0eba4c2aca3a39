// Guesses what a tool does from its definition. A write that is taken for a read is made without permission, so
// whatever is not plainly harmless is a write.

import { carriesOnlyConversation, offersChange, takesStatement } from './effect-arguments.js';
import { mayChange, repeatsName, saysChange, saysRead } from './effect-description.js';
import { readName } from './effect-name.js';
import { wordsIn } from './effect-words.js';
import type { Json } from './json.js';
import {
  FINAL_ANSWER_TOOL,
  HANDOFF_TOOL,
  LANGUAGES,
  PEOPLE,
  RUNS_QUERY,
  SAYS_HANDOFF,
  SAYS_READ_ONLY,
  TAKES_ANSWER,
  VALUABLES,
} from './languages/effects.js';

/** A step is a `reply` if it calls no tool, or only one that takes the final answer. */
export type Kind = 'read' | 'write' | 'reply';

/** How far a tool is trusted. The first three are of the kind `read`. A read is declared by the config or a hint. */
export type Tier = 'declared-read' | 'guessed-read' | 'handoff' | 'write' | 'reply';

/** The parts of a tool that say what it does. */
export interface Definition {
  name: string;
  description?: string;
  schema?: Json;
  readOnly?: boolean;
}

export interface Effect {
  kind: Kind;
  tier: Tier;
  /** The part that settled it. */
  from: 'config' | 'hint' | 'name' | 'description' | 'arguments';
  /** Set for a tool that is taken for a write only because nothing settles what it does. */
  unsure?: true;
}

const write = (from: Effect['from']): Effect => ({ kind: 'write', tier: 'write', from });
const unsure = (from: Effect['from']): Effect => ({ ...write(from), unsure: true });

function guessHandoff(name: string, description: string, schema: Json): Effect {
  if (wordsIn(name).some((word) => PEOPLE.has(word))) return write('name');
  const rest = description.replace(SAYS_HANDOFF, 'to');
  const movesMore = wordsIn(description).some((word) => PEOPLE.has(word) || VALUABLES.has(word));
  if (description && (rest === description || movesMore || mayChange(rest))) return unsure('description');
  return carriesOnlyConversation(schema) ? { kind: 'read', tier: 'handoff', from: 'name' } : unsure('arguments');
}

/** Judges a tool whose name and description do not say outright that it writes. */
function guessRead(name: string, description: string, schema: Json): Effect {
  const byName = readName(name);
  const saysReadOnly = SAYS_READ_ONLY.test(description);
  if (byName !== 'read' && !(byName === 'query' && saysReadOnly)) return unsure('name');
  const isRead = saysReadOnly
    ? !mayChange(description.replace(RUNS_QUERY, 'Reads'))
    : !description || (saysRead(description) && !mayChange(description) && !LANGUAGES.test(description));
  if (!isRead) return unsure('description');
  if (offersChange(schema) || (takesStatement(schema) && !saysReadOnly)) return unsure('arguments');
  return { kind: 'read', tier: 'guessed-read', from: 'name' };
}

export function guessEffect({ name, description: given = '', schema = {}, readOnly }: Definition): Effect {
  if (readOnly === false) return write('hint');
  const description = repeatsName(given, name) ? '' : given.trim();
  if (FINAL_ANSWER_TOOL.test(name)) {
    const doesMore = saysChange(description.replace(TAKES_ANSWER, 'Answer'));
    return doesMore ? unsure('description') : { kind: 'reply', tier: 'reply', from: 'name' };
  }
  if (HANDOFF_TOOL.test(name)) return guessHandoff(name, description, schema);
  const byName = readName(name);
  if (byName === 'write' || saysChange(description)) {
    const isDisputed = readOnly || byName === 'read' || SAYS_READ_ONLY.test(description) || saysRead(description);
    return (isDisputed ? unsure : write)(byName === 'write' ? 'name' : 'description');
  }
  return readOnly ? { kind: 'read', tier: 'declared-read', from: 'hint' } : guessRead(name, description, schema);
}
