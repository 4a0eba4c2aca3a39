// What the reader of a format of log states. A reader throws an `Error` whose message is the cause of a bad line or span.
import type { Json, JsonObject } from '../../runtime/core/json.js';
import type { Run } from './run.js';

interface Described {
  /** Its lines in the help. */
  help: string[];
}

/** A format with a whole run in each value. */
export interface RunFormat extends Described {
  unit: 'run';
  /** What its values are, for the message about a line that no format recognises. */
  shape: string;
  recognises(value: JsonObject): boolean;
  read(value: JsonObject): Run;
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
}

/** A format with a span for each model call. */
export interface SpanFormat extends Described {
  unit: 'span';
  /** The keys under which its documents hold spans, or lists of them. */
  containers: string[];
  /** Gives nothing if the span is not of this format, or is no model call. */
  read(span: JsonObject): Traced | undefined;
}

export type LogFormat = RunFormat | SpanFormat;
