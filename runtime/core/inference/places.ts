// Finds the places at which values stand in a run, so that an argument can be ranked among them.

import { append } from '../group.js';
import type { Json, JsonObject, Scalar } from '../json.js';
import { isDataKey, isObject, isScalar } from '../json.js';
import { memoize, obtain } from '../memo.js';
import type { EvaluationContext } from '../messages/context.js';
import { READING } from '../settings.js';
import { structureOf } from '../text/structure.js';
import type { Passage } from '../text/tokens.js';
import { tokensOf } from '../text/tokens.js';

/** One occurrence of a value. */
export interface Occurrence {
  value: Scalar;
  /** The same in every run: `result(get_user).orders[]`, or for a text its source and the value's shape. */
  place: string;
  /** The object that the value is a field of. */
  record?: JsonObject;
}

/** The values of one result, call or text. */
export interface Holder {
  byPlace: Map<string, Occurrence[]>;
  /** By the value as text. */
  byValue: Map<string, Occurrence[]>;
}

function holderOf(occurrences: Occurrence[]): Holder {
  const holder: Holder = { byPlace: new Map(), byValue: new Map() };
  for (const occurrence of occurrences) {
    append(holder.byPlace, occurrence.place, occurrence);
    append(holder.byValue, String(occurrence.value), occurrence);
  }
  return holder;
}

function inStructure(root: Json, name: string): Occurrence[] {
  const found: Occurrence[] = [];
  const visit = (value: Json, place: string, record?: JsonObject): void => {
    if (found.length >= READING.mostFacts) return;
    if (isScalar(value)) found.push({ value, place, record });
    else if (!isObject(value)) for (const item of value) visit(item, `${place}[]`, record);
    else
      for (const [key, item] of Object.entries(value)) visit(item, place + (isDataKey(key) ? '[]' : `.${key}`), value);
  };
  visit(root, name);
  return found;
}

/** The ids and numbers in a text. A sign such as `#` may belong to an id, so one that has it is found both ways. */
function inText(passage: Passage, name: string): Occurrence[] {
  const values = tokensOf(passage).filter(({ shapes }) => shapes.length);
  return values.slice(0, READING.mostFacts).flatMap(({ text, start, shapes }) => {
    const signs = passage.text[start - 1] === '#' ? ['', '#'] : [''];
    return signs.flatMap((sign) => shapes.map((shape) => ({ value: sign + text, place: `${name} ${sign}<${shape}>` })));
  });
}

/** A run's parts stay the same objects from step to step, and a compile reads one run after another. */
const PARTS_KEPT = 2000;
const holders = memoize((_: object) => new Map<string, Holder>(), PARTS_KEPT);

const read = (part: object, name: string, find: (name: string) => Occurrence[]): Holder =>
  obtain(holders(part), name, () => holderOf(find(name)));

/** All that holds values in a run, the newest of each kind first. */
export function holdersIn(context: EvaluationContext): Holder[] {
  const ofText = (passage: Passage, name: string): Holder => read(passage, name, () => inText(passage, name));
  const ofExchanges = context.exchanges.toReversed().flatMap(({ call, result }) => {
    const ofCall = read(call, `call(${call.name})`, (name) => inStructure(call.args, name));
    if (!result) return [ofCall];
    const { value, prose } = structureOf(result);
    const inResult = (name: string): Occurrence[] => [
      ...inStructure(value, name),
      ...(prose ? inText(result, name) : []),
    ];
    return [ofCall, read(result, `result(${call.name})`, inResult)];
  });
  return [
    ...context.userMessages.toReversed().map((message) => ofText(message, 'message')),
    ofText(context.prompt, 'prompt'),
    ...ofExchanges,
  ];
}
