// Describes a JSON value field by field. Running text in it takes far longer to read than all the rest, and most rules
// never look at it, so it is set aside and read only when it is asked for.

import type { Json, ValueType } from '../json.js';
import { isDataKey, isScalar, printPath, typeOf } from '../json.js';
import { obtain } from '../memo.js';
import { READING } from '../settings.js';
import type { Structure } from '../text/structure.js';
import { isValue, tokenize } from '../text/tokens.js';
import type { Channel, Origin, Place } from './channel.js';
import { textChannel, valueChannel } from './channel.js';
import { Observation } from './observation.js';
import type { BoundValues } from './observe-text.js';
import { readText } from './observe-text.js';

/** The running texts at one place of a structure. */
export class Texts {
  readonly place: Place;
  readonly texts: string[] = [];
  readonly #bound: BoundValues;
  #seen: Observation | undefined;

  constructor(place: Place, bound: BoundValues) {
    this.place = place;
    this.#bound = bound;
  }

  get isRead(): boolean {
    return this.#seen !== undefined;
  }

  read(): Observation {
    if (this.#seen) return this.#seen;
    this.#seen = new Observation();
    // Each passage is a new object, so that its tokens are not kept for as long as the message is.
    for (const text of this.texts) readText(this.#seen, this.place, { text }, this.#bound);
    return this.#seen;
  }
}

export interface StructureReading {
  /** All but the running text. */
  seen: Observation;
  /** Each path with the type of its value, such as `.total (number)`. */
  fields: string[];
  /** By the name of their place. */
  texts: Map<string, Texts>;
}

/** A place in a structure. The elements of a list share one, so its names are put together only once. */
interface Field {
  place: Place;
  channel: Channel;
  exact: Channel;
  types: Set<ValueType>;
  /** The texts that have been seen here and are no running text. */
  shortTexts: Set<string>;
  children: Map<string, Field>;
}

const ANY_KEY = '*';

function fieldAt(place: Place): Field {
  return {
    place,
    channel: valueChannel(place),
    exact: textChannel(place, 'exact'),
    types: new Set(),
    shortTexts: new Set(),
    children: new Map(),
  };
}

function childOf({ place, children }: Field, key: string): Field {
  const known = children.get(key);
  if (known) return known;
  const name = isDataKey(key) ? ANY_KEY : key;
  return obtain(children, name, () => fieldAt({ origin: place.origin, path: place.path + printPath([name]) }));
}

/** `text` is the whole of what the structure was parsed from. */
export function readStructure(
  origin: Origin,
  text: string,
  structure: Structure,
  bound: BoundValues,
): StructureReading {
  const reading: StructureReading = { seen: new Observation(), fields: [], texts: new Map() };
  const { seen } = reading;

  function setAside({ place, channel }: Field, running: string): void {
    obtain(reading.texts, channel.name, () => new Texts(place, bound)).texts.push(running);
  }

  function readValue(field: Field, value: Json): void {
    const { channel, exact, shortTexts } = field;
    if (Array.isArray(value)) seen.measure(`count(${channel.name})`, value.length);
    if (!isScalar(value)) return;
    if (typeof value === 'number') seen.measure(channel.name, value);
    const written = String(value);
    if (typeof value === 'number' || bound.has(written)) seen.addExact(exact, written);
    if (bound.has(written)) {
      seen.add(channel, ['<as asked>']);
    } else if (typeof value === 'number') {
      seen.add(channel, [Number.isInteger(value) && value < READING.largestCode ? written : '<number>']);
    } else if (!shortTexts.has(written)) {
      const tokens = tokenize(written, READING.longestEnum + 1);
      const isShort = tokens.length <= READING.longestEnum;
      seen.add(channel, [isShort ? tokens.map(({ word }) => word).join(' ') : '<text>']);
      if (isShort && tokens.some(isValue)) seen.addExact(exact, written);
      if (isShort) shortTexts.add(written);
      else setAside(field, written);
    }
  }

  function visit(field: Field, value: Json): void {
    const type = typeOf(value);
    if (!field.types.has(type)) reading.fields.push(`${field.place.path} (${type})`);
    field.types.add(type);
    if (field === root && structure.prose) setAside(root, text);
    else readValue(field, value);
    if (Array.isArray(value)) for (const item of value) visit(childOf(field, ANY_KEY), item);
    else if (!isScalar(value)) for (const [key, item] of Object.entries(value)) visit(childOf(field, key), item);
  }

  const root = fieldAt({ origin, path: '' });
  visit(root, structure.value);
  return reading;
}
