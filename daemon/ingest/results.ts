// Pairs each step's calls with the later step that shows how they ended. When a run moves between processes or hosts,
// the two can be stored in either order.

import { groupBy } from '../../runtime/core/group.js';
import type { Asked } from '../../runtime/core/guard/trace.js';
import { nativeDigest } from '../../runtime/shim/system.js';
import { indexable } from '../store/limits.js';
import {
  addEarlyResults,
  type EarlyResult,
  markEnded,
  type OpenCall,
  openCalls,
  takeEarlyResults,
} from '../store/steps.js';
import type { Store } from '../store/store.js';
import type { StepRow } from '../store/tables.js';

/** A step that has just been stored. */
export type NewStep = StepRow & Pick<Asked, 'previous'>;

export interface Ending {
  /** The step that made the calls. */
  caller: OpenCall;
  failed: boolean;
  /** The new step with which both are known. That is the caller itself, if its result was stored before it. */
  knownAt: NewStep;
}

const earlyId = ({ scope, run }: StepRow, call: string): string => nativeDigest(JSON.stringify([scope, run, call]));

/** Finds the new steps whose results have been waiting for them. */
async function endedEarlier(store: Store, steps: NewStep[]): Promise<Ending[]> {
  const callers = new Map<string, NewStep>();
  for (const step of steps) if (step.first_call) callers.set(earlyId(step, step.first_call), step);
  return (await takeEarlyResults(store, [...callers.keys()])).map(({ id, failed }) => {
    const caller = callers.get(id) as NewStep;
    return { caller, failed: failed === 1, knownAt: caller };
  });
}

/** Finds the stored steps whose results the new ones show. A result whose caller is not there yet is kept for it. */
async function endedNow(store: Store, steps: NewStep[], ended: Ending[]): Promise<Ending[]> {
  const results = steps.flatMap((step) =>
    step.previous ? { step, call: indexable(step.previous.call), failed: step.previous.failed } : [],
  );
  if (!results.length) return [];
  const calls = results.map(({ call }) => call);
  const taken = new Set(ended.map(({ caller }) => caller.id));
  const open = (await openCalls(store, calls)).filter(({ id }) => !taken.has(id));
  const callersOf = groupBy(open, ({ scope, first_call }) => `${scope} ${first_call}`);
  const endings: Ending[] = [];
  const early: EarlyResult[] = [];
  for (const { step, call, failed } of results) {
    // Some providers give the same id to many calls, so the result goes to the latest one before it.
    const callers = callersOf.get(`${step.scope} ${call}`) ?? [];
    const index = callers.findLastIndex(({ seq }) => seq < step.seq);
    const [caller] = index < 0 ? [] : callers.splice(index, 1);
    if (caller) endings.push({ caller, failed, knownAt: step });
    else early.push({ id: earlyId(step, call), at: step.at, failed: Number(failed) });
  }
  await addEarlyResults(store, early);
  return endings;
}

/** Notes on steps how their calls ended, and gives those endings. A retry shows nothing new. */
export async function callsEnded(store: Store, steps: NewStep[]): Promise<Ending[]> {
  const earlier = await endedEarlier(store, steps);
  const endings = [...earlier, ...(await endedNow(store, steps, earlier))];
  for (const failed of [false, true]) {
    const callers = endings.filter((ending) => ending.failed === failed).map(({ caller }) => caller.id);
    await markEnded(store, callers, failed);
  }
  return endings;
}
