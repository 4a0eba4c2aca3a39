// A channel is one aspect of one part of a step's input, such as the words of the user's message, or the values of one
// field of a result. Support is learned, and checked, for each channel by itself.

export type Origin =
  | { kind: 'message' | 'earlier messages' }
  /** The reply that the user's last message answers, and the words beside the last turn's calls. */
  | { kind: 'reply' | 'aside' }
  | { kind: 'hole'; name: string }
  /** A tool's results, the arguments of its earlier calls, or those of the call that is about to be served. */
  | { kind: 'result' | 'call' | 'argument'; tool: string };

/** A part of an origin's structure, with list positions left out: `.items["*"].status`. Empty for the whole. */
export interface Place {
  origin: Origin;
  path: string;
}

/** `exact` holds the fingerprints of ids, numbers and dates, which the other aspects know only by their form. */
export const TEXT_ASPECTS = ['words', 'names', 'pairs', 'roles', 'marks', 'symbols', 'exact'] as const;
export type TextAspect = (typeof TEXT_ASPECTS)[number];
export type RunAspect =
  'path' | 'fields' | 'earlier fields' | 'error' | 'repeat' | 'hour' | 'day' | 'tools' | 'known fields';

/** `name` is what a chain file holds its support under. */
export type Channel = { name: string } & (
  | { aspect: TextAspect | 'value'; place: Place }
  | { aspect: RunAspect; place?: undefined }
);

export function placeName({ origin, path }: Place): string {
  if (origin.kind === 'hole') return `prompt "${origin.name}"${path}`;
  return 'tool' in origin ? `${origin.kind}(${origin.tool})${path}` : origin.kind + path;
}

export const valueChannel = (place: Place): Channel => ({ name: placeName(place), aspect: 'value', place });
export const runChannel = (aspect: RunAspect): Channel => ({ name: aspect, aspect });

export function textChannel(place: Place, aspect: TextAspect): Channel {
  return { name: `${placeName(place)}: ${aspect}`, aspect, place };
}

const NUMBER_AFTER = ', number after ';

/** How the name of each number in the text at this place begins. The word before the number follows. */
export const numbersIn = (place: Place): string => placeName(place) + NUMBER_AFTER;

export const isNumberInText = (name: string): boolean => name.includes(NUMBER_AFTER);

/** Whether a channel is about the whole text of an origin of this kind, and not about a field in it. */
export function isTextOf({ aspect, place }: Channel, kind: Origin['kind']): boolean {
  return place?.origin.kind === kind && !place.path && aspect !== 'value';
}

export const MESSAGE: Place = { origin: { kind: 'message' }, path: '' };
export const REPLY: Place = { origin: { kind: 'reply' }, path: '' };
export const MESSAGE_WORDS = textChannel(MESSAGE, 'words').name;

/** Whether a stored support's entry is about a tool's result. */
export const namesResult = (channelName: string): boolean => channelName.startsWith('result(');

/**
 * A wider form that covers a value's feature, if there is one. A whole amount is an amount like any other, and a random id
 * now and then has only digits. Zero stays apart, since it often means that there is none.
 */
export function widerForm({ aspect }: Channel, feature: string): string | undefined {
  if (aspect !== 'value') return undefined;
  if (/^[1-9]\d*$/.test(feature)) return '<number>';
  return /^<[aA9\W_]+>$/.test(feature) ? '<id>' : undefined;
}
