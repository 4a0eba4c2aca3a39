// Turns the model calls of a log into runs: each call once, and after the call that it goes on from.

import type { LoggedMessage, LoggedRun, Position, Recorded } from './run.js';
import { turnsOf, withCallId } from './run.js';
import type { Skips } from './skips.js';
import { readSpan, type Span } from './spans.js';
import { type LoggedStep, stepsOf } from './steps.js';

/** Where a call was found, and when it was made. */
interface Origin extends Position {
  start: number;
  span?: Span;
}

export interface Call extends Recorded, Origin {
  answer: string;
  /** The conversation up to its answer, and up to the turn before that. Call ids are left out. */
  end: string;
  before?: string;
}

/** A wrapper is this near to the call that it wraps. It also ends the search where parents form a circle. */
const MOST_ANCESTORS = 16;

const endOf = ({ request, answer }: LoggedStep): string => request + answer;

export function callOf<From extends Origin>(recorded: Recorded, origin: From): Call & From {
  const [last, previous] = stepsOf({ ...recorded.run, line: origin.line }).reverse() as [LoggedStep, LoggedStep?];
  return { ...recorded, ...origin, answer: last.answer, end: endOf(last), before: previous && endOf(previous) };
}

/** A framework and its client library often both record a call. The innermost span is nearest to what was sent. */
export function callsIn(file: string, all: Span[], skips: Skips): Call[] {
  const spans = new Map<string, Span>();
  const calls = new Map<string, Call & { span: Span }>();
  const empty = new Map<string, 'no-content' | 'no-answer'>();
  for (const span of all) {
    spans.set(span.id, span);
    try {
      const found = readSpan(span);
      if (found && (calls.has(span.id) || empty.has(span.id))) skips.add('duplicate');
      else if (typeof found === 'string') empty.set(span.id, found);
      else if (found) calls.set(span.id, callOf(found, { line: span.line, start: span.start, span }));
    } catch (error) {
      skips.unreadable({ file, line: span.line, span: span.id, cause: (error as Error).message });
    }
  }
  const wrappers = new Set<string>();
  for (const { span, answer } of calls.values()) {
    let outer = spans.get(span.parent);
    for (let left = MOST_ANCESTORS; outer && outer !== span && left; left -= 1, outer = spans.get(outer.parent))
      if (empty.has(outer.id) || calls.get(outer.id)?.answer === answer) wrappers.add(outer.id);
  }
  for (const [id, skip] of empty) skips.add(wrappers.has(id) ? 'duplicate' : skip);
  const inner = [...calls.values()].filter(({ span }) => !wrappers.has(span.id));
  const byResponse = new Map(inner.map((call) => [call.span.trace + (call.response ?? call.span.id) + call.end, call]));
  skips.add('duplicate', calls.size - byResponse.size);
  return [...byResponse.values()];
}

/** Some tracers give a call in a history another id than its result. Those pair up in order. */
function pairResults(messages: LoggedMessage[]): LoggedMessage[] {
  const answered = new Set(messages.flatMap((message) => (message.role === 'result' ? message.id : [])));
  const called = new Set(turnsOf(messages).flatMap(({ calls }) => calls.map(({ id }) => id)));
  let open: string[] = [];
  return messages.map((message) => {
    if (message.role === 'assistant') open = message.calls.map(({ id }) => id).filter((id) => !answered.has(id));
    if (message.role !== 'result' || called.has(message.id)) return message;
    return withCallId(message, open.shift() || message.id);
  });
}

/** A turn that only a later history shows is no step: it may be an example, or have been rewritten. */
export function joinCalls(calls: Call[]): LoggedStep[][] {
  const runs: { run: LoggedRun; end: string; calls: Map<number, Call> }[] = [];
  const byEnd = new Map<string, (typeof runs)[number]>();
  for (const call of calls.toSorted((a, b) => a.start - b.start)) {
    const { run, line, item, before, end } = call;
    const trace = call.span?.trace ?? '';
    // A conversation may have a trace for each message of the user.
    let open = [trace + before, `${before}`]
      .map((key) => byEnd.get(key))
      .find((candidate) => candidate && candidate.end === before);
    if (!open) {
      open = { run: { ...run, messages: [], line, item }, end, calls: new Map() };
      runs.push(open);
    }
    const { messages } = open.run;
    messages.push(...run.messages.slice(messages.length));
    open.calls.set(messages.length - 1, call);
    open.end = end;
    byEnd.set(trace + end, open).set(end, open);
  }
  return runs.map(({ run, calls: made }) =>
    stepsOf({ ...run, messages: pairResults(run.messages) }).flatMap((step) => {
      const call = made.get(step.index);
      return call ? { ...step, span: call.span?.id, usage: call.usage, ms: call.ms, declined: call.declined } : [];
    }),
  );
}
