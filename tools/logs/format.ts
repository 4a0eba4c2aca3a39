// What the reader of a format of log states. A reader throws an `Error` whose message is the cause of a bad line or span.
import type { Json, JsonObject } from '../../runtime/core/json.js';
import type { Usage } from '../../runtime/core/messages/request.js';
import type { Recorded, Run } from './run.js';
import type { Skip } from './skips.js';

interface Described {
  /** Its lines in the help. */
  help: string[];
}

interface Recognisable extends Described {
  /** The keys that its values have, for the message about a line that no format recognises. */
  shape?: string;
  recognises(value: JsonObject): boolean;
}

/** A format with a whole run in each value. */
export interface RunFormat extends Recognisable {
  unit: 'run';
  read(value: JsonObject): Run;
}

/** A format with one model call in each value. */
export interface CallFormat extends Recognisable {
  unit: 'call';
  read(value: JsonObject): Recorded | Skip;
}

/** All that is taken from a span, as its tracer spelled it. Headers and settings are not, since they can hold credentials. */
export interface Traced {
  model: Json | undefined;
  tools: Json[];
  input: Json[];
  output: Json[];
  /** Why the model stopped. */
  finish: Json | undefined;
  response: Json | undefined;
  usage: Usage | undefined;
}

/** A format with a span for each model call. */
export interface SpanFormat extends Described {
  unit: 'span';
  /** The keys under which its documents hold spans, or lists of them. */
  containers: string[];
  /** Gives nothing if the span is not of this format, or is no model call. */
  read(span: JsonObject): Traced | undefined;
}

export type LogFormat = RunFormat | CallFormat | SpanFormat;
