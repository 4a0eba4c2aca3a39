// Says what each check of the guard made of a stored step.

import type { StepRow } from '../../daemon/store/tables.js';
import { VERSION } from '../../runtime/core/guard/find-chain.js';
import { CONFIDENCE } from '../../runtime/core/guard/permit.js';
import { checkThatGave, GUARD, REASONS } from '../../runtime/core/guard/table.js';
import { own } from '../../runtime/core/json.js';

export interface GuardVerdict {
  guard: string;
  verdict: 'passed' | 'stopped' | 'not reached';
  detail: string;
}

/** A reason that a check gave, and the rule that the chain had come to by then. */
export interface Stop {
  reason: string;
  detail?: string | null;
  rule?: string | null;
}

function describeStop({ reason, detail }: Stop): string {
  return `${reason}: ${own(REASONS, reason)?.meaning ?? ''}${detail ? ` (${detail})` : ''}`;
}

export function verdictsOf({ confidence, threshold, reason }: StepRow, stops: Stop[]): GuardVerdict[] {
  let stopped = false;
  return GUARD.map((check): GuardVerdict => {
    const guard = check.name;
    const stop = stops.find((candidate) => checkThatGave(candidate) === check);
    if (stop) {
      stopped = true;
      return { guard, verdict: 'stopped', detail: describeStop(stop) };
    }
    // A version that has no chain is not known to the shim either.
    if (stopped || (check === VERSION && reason === 'no-chain')) return { guard, verdict: 'not reached', detail: '' };
    const detail = check === CONFIDENCE ? `${confidence?.toFixed(3)} ≥ ${threshold}` : check.passes;
    return { guard, verdict: 'passed', detail };
  });
}
