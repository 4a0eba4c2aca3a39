// Finds the spans in an export: OTLP documents, lists of spans, and Langfuse's observations.
import { isObject, type Json, type JsonObject } from '../../runtime/core/json.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { tooDeep } from '../../runtime/core/text/structure.js';
import { treeOf } from './attributes.js';
import { isModelCall, type Traced, tracedIn } from './conventions.js';
import { tracedInGeneration } from './langfuse.js';
import { chatMessages, chatTools, field, listOf } from './messages.js';
import { parseRun, type Run, TOO_DEEP } from './runs.js';

export interface Span {
  line: number;
  trace: string;
  /** `TRACE/SPAN`, as is `parent`. */
  id: string;
  parent: string;
  start: number;
  source: JsonObject;
}

/** A model call, as a run whose last message is the answer. */
export interface Recorded {
  run: Run;
  response?: string;
}

const CONTAINERS = `resourceSpans resource_spans batches scopeSpans scope_spans instrumentationLibrarySpans spans
  observations trace data`.split(/\s+/);
const UNFINISHED = /^(length|max_tokens|content_filter|error|incomplete)$/i;

function spanOf(source: JsonObject, line: number): Span | undefined {
  const trace = field(source, 'traceId', 'trace_id', 'context.trace_id') ?? '';
  const id = field(source, 'spanId', 'span_id', 'context.span_id') ?? (trace && source.type ? source.id : undefined);
  if (typeof id !== 'string' || typeof trace !== 'string') return undefined;
  const text = (...paths: string[]): string => {
    const found = field(source, ...paths);
    return typeof found === 'object' ? '' : String(found ?? '');
  };
  const parent = text('parentSpanId', 'parent_span_id', 'parent_id', 'parentObservationId', 'parent_observation_id');
  const time = text('startTimeUnixNano', 'start_time_unix_nano', 'startTime', 'start_time');
  const start = Number(time) || Date.parse(time) * 1e6 || 0;
  return { line, trace, id: `${trace}/${id}`, parent: `${trace}/${parent}`, start, source };
}

export function spansIn(value: Json | undefined, line: number, room: number = SETTINGS.maxNesting): Span[] {
  const span = isObject(value) ? spanOf(value, line) : undefined;
  if (span) return [span];
  const inside = isObject(value) ? CONTAINERS.map((key) => value[key]) : value;
  return Array.isArray(inside) && room ? inside.flatMap((item) => spansIn(item, line, room - 1)) : [];
}

function tracedBy(source: JsonObject): Traced | undefined {
  if (source.type === 'GENERATION') return tracedInGeneration(source);
  // GenAI may put the messages in an event of the span.
  const events = listOf(field(source, 'events', 'span_events')).map((event) => field(event, 'attributes'));
  const attributes = treeOf(source.attributes, ...events);
  return isModelCall(attributes) ? tracedIn(attributes) : undefined;
}

/** Gives nothing if the span is no model call, and throws if it cannot be read. */
export function readSpan({ source }: Span): Recorded | 'no-content' | 'no-answer' | undefined {
  if (tooDeep(source)) throw new Error(TOO_DEEP);
  const traced = tracedBy(source);
  if (!traced) return undefined;
  const status = field(source, 'status.code', 'status.status_code', 'status_code', 'level');
  if (/^2$|error/i.test(String(status)) || UNFINISHED.test(String(traced.finish))) return 'no-answer';
  const input = chatMessages(traced.input);
  const answer = chatMessages(traced.output).at(-1);
  if (!input.length) return 'no-content';
  if (answer?.role !== 'assistant') return 'no-answer';
  const tools = traced.tools.length ? chatTools(traced.tools) : undefined;
  const run = parseRun({ model: traced.model, tools, messages: [...input, answer] });
  if (typeof run === 'string') throw new Error(run);
  return { run, response: typeof traced.response === 'string' ? traced.response : undefined };
}
