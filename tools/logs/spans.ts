// Finds the spans in an export, and reads the model call in each.

import { isObject, type Json, type JsonObject } from '../../runtime/core/json.js';
import { isRefusal } from '../../runtime/core/messages/message.js';
import { READING } from '../../runtime/core/settings.js';
import { tooDeep } from '../../runtime/core/text/structure.js';
import { field, optionalText } from './fields.js';
import type { Traced } from './format.js';
import { SPAN_FORMATS } from './formats.js';
import { type Timing, timingOf } from './measures.js';
import { tracedMessages, tracedTools } from './messages.js';
import { checkRun, type Recorded, TOO_DEEP, UNFINISHED } from './run.js';

export interface Span extends Timing {
  line: number;
  trace: string;
  /** `TRACE/SPAN`, as is `parent`. */
  id: string;
  parent: string;
  source: JsonObject;
}

const CONTAINERS = SPAN_FORMATS.flatMap(({ containers }) => containers);
const CALLED_TOOLS = /^tool[_-](calls?|use)$/i;

function spanOf(source: JsonObject, line: number): Span | undefined {
  const trace = field(source, 'traceId', 'trace_id', 'context.trace_id') ?? '';
  const id = field(source, 'spanId', 'span_id', 'context.span_id') ?? (trace && source.type ? source.id : undefined);
  if (typeof id !== 'string' || typeof trace !== 'string') return undefined;
  const text = (...paths: string[]): string => {
    const found = field(source, ...paths);
    return typeof found === 'object' ? '' : String(found ?? '');
  };
  const parent = text('parentSpanId', 'parent_span_id', 'parent_id', 'parentObservationId', 'parent_observation_id');
  return { line, trace, id: `${trace}/${id}`, parent: `${trace}/${parent}`, ...timingOf(source), source };
}

export function spansIn(value: Json | undefined, line: number, room: number = READING.maxNesting): Span[] {
  const span = isObject(value) ? spanOf(value, line) : undefined;
  if (span) return [span];
  const inside = isObject(value) ? CONTAINERS.map((key) => value[key]) : value;
  return Array.isArray(inside) && room ? inside.flatMap((item) => spansIn(item, line, room - 1)) : [];
}

function tracedBy(source: JsonObject): Traced | undefined {
  for (const format of SPAN_FORMATS) {
    const traced = format.read(source);
    if (traced) return traced;
  }
  return undefined;
}

/** Gives nothing if the span is no model call, and throws if it cannot be read. */
export function readSpan({ source, ms }: Span): Recorded | 'no-content' | 'no-answer' | undefined {
  if (tooDeep(source)) throw new Error(TOO_DEEP);
  const traced = tracedBy(source);
  if (!traced) return undefined;
  const status = field(source, 'status.code', 'status.status_code', 'status_code', 'level');
  if (/^2$|error/i.test(String(status)) || UNFINISHED.test(String(traced.finish))) return 'no-answer';
  const input = tracedMessages(traced.input);
  const answer = tracedMessages(traced.output).at(-1);
  if (!input.length) return 'no-content';
  if (answer?.role !== 'assistant' || isRefusal(answer)) return 'no-answer';
  if (CALLED_TOOLS.test(String(traced.finish)) && !answer.calls.length)
    throw new Error('the model stopped to call a tool, but its output holds no call that can be read');
  const tools = traced.tools.length ? tracedTools(traced.tools) : undefined;
  const run = { model: optionalText(traced.model, 'the model'), tools, messages: [...input, answer] };
  checkRun(run);
  const response = typeof traced.response === 'string' ? traced.response : undefined;
  return { run, response, usage: traced.usage, ms };
}
