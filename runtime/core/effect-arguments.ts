// What a tool's arguments show of what it does.

import { namesChange, saysChange } from './effect-description.js';
import { isChanging, isHarmless, wordsIn } from './effect-words.js';
import { isObject, type Json, type JsonObject, walk } from './json.js';
import { ARGUMENT_OF_CHANGE, CHANGING_KEYWORDS, CHOOSES_ACTION, HANDOFF_ARGUMENTS } from './languages/effects.js';

/** The arguments at any depth, each with the words of its name and its own schema. */
function argumentsOf(schema: Json): [string[], JsonObject][] {
  return walk(schema).flatMap(([, part]) =>
    isObject(part) && isObject(part.properties)
      ? Object.entries(part.properties).map(([name, own]): [string[], JsonObject] => [
          wordsIn(name),
          isObject(own) ? own : {},
        ])
      : [],
  );
}

function valuesUnder(keyword: string, schema: Json): Json[] {
  return walk(schema).flatMap(([, part]) => (isObject(part) ? (part[keyword] ?? []) : []));
}

function asksForChange(words: string[], schema: JsonObject): boolean {
  const name = words.join(' ');
  const choices = [...valuesUnder('enum', schema), ...valuesUnder('const', schema)].map(String);
  const description = typeof schema.description === 'string' ? schema.description : '';
  if (ARGUMENT_OF_CHANGE.test(name) || [description, ...choices].some((text) => CHANGING_KEYWORDS.test(text)))
    return true;
  if (CHOOSES_ACTION.test(name))
    return !choices.length || !choices.every((choice) => isHarmless(wordsIn(choice)[0] ?? ''));
  if (name === 'mode' && choices.some((choice) => wordsIn(choice).some(isChanging))) return true;
  if (!valuesUnder('type', schema).includes('boolean')) return false;
  // A switch such as `mark_as_read` asks for an act. One such as `archived` only filters.
  const verb = (words[0] === 'auto' ? words[1] : words[0]) ?? '';
  return (isChanging(verb) && !/(ed|s|ing)$/.test(verb)) || namesChange(description) || saysChange(description);
}

/** Whether a caller can ask the tool for a change: by a switch, or by choosing a method or an action. */
export const offersChange = (schema: Json): boolean =>
  argumentsOf(schema).some(([words, own]) => asksForChange(words, own));

/** Whether an argument takes a statement in a language that can also write. */
export const takesStatement = (schema: Json): boolean =>
  argumentsOf(schema).some(
    ([words, { description }]) =>
      words.join() === 'statement' || /\b(sql|graphql|cypher)\b/i.test(`${words.join(' ')} ${description}`),
  );

export const carriesOnlyConversation = (schema: Json): boolean =>
  argumentsOf(schema).every(([words]) => words.every((word) => HANDOFF_ARGUMENTS.has(word)));
