// The guard: every check that a step must pass to be served, in order. Whatever decides, explains or lists steps walks
// this table.

import type { Program } from '../chain/chain.js';
import type { EvaluationContext } from '../messages/context.js';
import type { Settings } from '../settings.js';
import type { Check, Exit, ReasonInfo } from './check.js';
import { sequence } from './check.js';
import type { Located } from './find-chain.js';
import { CHAIN, REQUEST, VERSION } from './find-chain.js';
import type { GuardedStep } from './guarded-step.js';
import { AUDIT, CONFIDENCE, EVIDENCE, FIT, LEASE, POLICY, RECORD, RUN, SWITCHES, TALLY, WATCH } from './permit.js';
import type { Prediction } from './predict.js';
import { BINDINGS, BRANCH, SUPPORT } from './predict.js';

const FIND_CHAIN = sequence(REQUEST, VERSION, CHAIN);
const PREDICT = sequence(BRANCH, BINDINGS, SUPPORT);
export const PERMITS = [SWITCHES, EVIDENCE, CONFIDENCE, FIT, RUN, LEASE, WATCH, POLICY, RECORD, TALLY, AUDIT];

export const GUARD = [...FIND_CHAIN.checks, ...PREDICT.checks, ...PERMITS];

type ReasonsOf<C> = C extends { reasons: infer Reasons } ? keyof Reasons : never;
export type Reason = ReasonsOf<(typeof GUARD)[number]>;

/** Every reason for which a step goes to the model. */
export const REASONS: Record<Reason, ReasonInfo> = Object.assign({}, ...GUARD.map(({ reasons }) => reasons));

export function findChain(step: GuardedStep): Located | Exit<Reason> {
  return FIND_CHAIN.run(step);
}

/** The chain's answer if its bindings and its support hold. Else why not, with the rule that it had come to. */
export function predict(
  program: Program,
  context: EvaluationContext,
  settings: Settings,
): Prediction | (Exit<Reason> & { rule?: string }) {
  return PREDICT.run({ program, context, settings });
}

/** Two reasons are given by two checks each. Whether the chain had come to a rule tells those apart. */
export function checkThatGave({ reason, rule }: { reason: string; rule?: string | null }): Check {
  if (reason === 'declined' && rule) return FIT;
  if (reason === 'out-of-range' && !rule) return BRANCH;
  return GUARD.find(({ reasons }) => Object.hasOwn(reasons, reason)) ?? REQUEST;
}

/** Whether a check stops a whole chain. Its reason is then the one recorded, whatever the chain would have answered. */
export function stopsChain(check: Check): boolean {
  return PERMITS.some((permit) => permit === check && permit.onChain);
}
