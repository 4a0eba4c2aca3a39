// Turns logged steps into spool records.

import { digest } from '../../runtime/core/digest.js';
import type { Trace } from '../../runtime/core/guard/trace.js';
import { canonical } from '../../runtime/core/json.js';
import type { StepRequest } from '../../runtime/core/messages/request.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import type { Content, StepRecord } from '../../runtime/shim/records.js';
import { traceOf } from '../../runtime/shim/system.js';
import type { LoggedRun } from '../logs/runs.js';
import { type LoggedStep, requestOf } from '../logs/steps.js';

export interface Target {
  scope: string;
  /** In place of the one that a run names. */
  agent?: string;
}

export interface Imported {
  record: StepRecord;
  /** Shared by steps of one run. */
  content: Content[];
}

/** No request has this host. So imported steps are a version of their own, which can lend chains but never serve. */
const NO_HOST = '';

function readable({ declined, prompt, messages }: StepRequest): boolean {
  return !declined && [{ text: prompt }, ...messages].every(({ text }) => text.length <= SETTINGS.maxTextLength);
}

/**
 * For each place in a run, how many messages of its history come before it, and its stretch. Within a stretch the
 * prompt and the task stay the same, so that one trace will do for all its steps.
 */
function placesIn({ messages }: LoggedRun): { length: number; stretch: string }[] {
  let instructions = 0;
  let spoken = false;
  return messages.map(({ role }, index) => {
    if (role === 'system' || role === 'developer') instructions += 1;
    spoken ||= role === 'user';
    return { length: index - instructions, stretch: `${instructions} ${spoken}` };
  });
}

/** Leaves out the steps that a shim would not learn from. The same file gives the same ids, also once it has grown. */
export function recordsOf(runs: LoggedStep[][], { scope, agent: named }: Target, at: number): Imported[] {
  const repeats = new Map<string, number>();
  return runs.flatMap((steps) => {
    const { run } = steps[0] as LoggedStep;
    const agent = named ?? run.agent ?? undefined;
    const places = placesIn(run);
    const lasts = new Map(steps.map(({ index }) => [places[index]?.stretch, index]));
    const traceAt = (index: number): Trace | undefined => {
      const request = requestOf(run, index);
      return readable(request) ? traceOf({ scope, agent }, NO_HOST, request) : undefined;
    };
    const traces = new Map([...lasts].map(([stretch, index]) => [stretch, traceAt(index)]));
    let first: string | undefined;
    return steps.flatMap(({ index, turn, span, at: anchor }): Imported[] => {
      const { length = 0, stretch } = places[index] ?? {};
      const trace = traces.get(stretch);
      if (!trace) return [];
      const asked = { ...trace.asked, history: trace.hashes[length - 1] ?? '', anchor, previous: undefined };
      const key = digest(canonical([scope, agent, span ?? [asked.setup, asked.prompt, asked.history, turn]]));
      repeats.set(key, (repeats.get(key) ?? 0) + 1);
      const id = digest(`${key} ${repeats.get(key)}`, 24);
      first ??= id;
      const record: StepRecord = {
        type: 'step',
        id,
        at,
        run: first,
        scope,
        agent,
        asked,
        turn,
        outcome: 'imported',
        deopt: false,
        weight: 1,
        ms: 0,
      };
      return [{ record, content: trace.content }];
    });
  });
}
