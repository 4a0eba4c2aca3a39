// The checks that say whether a chain's answer may be served.

import { perform } from '../chain/action.js';
import type { Standing } from '../chain/catalog.js';
import { own } from '../json.js';
import { isServedCallId } from '../messages/call-ids.js';
import { EvaluationContext, promptInput } from '../messages/context.js';
import { toolsOf, turnKey } from '../messages/identity.js';
import { Evaluator } from '../operators/index.js';
import { mayServe, poolOf } from '../policy.js';
import { findClock } from '../text/clock.js';
import type { Check, Exit, ReasonInfo } from './check.js';
import { deopt, noDeopt } from './check.js';
import type { Located } from './find-chain.js';
import { brokenLimit, misfit } from './fit.js';
import type { Prediction } from './predict.js';

/** A step for which the chain has an answer. */
export interface Answered extends Located {
  prediction: Prediction;
  standing: Standing;
}

export interface Permit<Reason extends string, Borrowed extends string> extends Check {
  reasons: Record<Reason, ReasonInfo>;
  /** What stands against the whole chain, whatever it answers. */
  onChain?(located: Located): Exit<NoInfer<Reason>> | undefined;
  onAnswer?(answered: Answered): Exit<NoInfer<Reason | Borrowed>> | undefined;
}

/** A check may also give a reason that an earlier check declares, if it names that in `borrows`. */
function permit<Reason extends string, Borrowed extends string = never>(
  check: Permit<Reason, Borrowed> & { borrows?: Borrowed },
): Permit<Reason, Borrowed> {
  return check;
}

/** What a rule's audits and drift are remembered under. */
export const ruleKey = (chain: string, rule: string): string => `${chain} ${rule}`;

export const SWITCHES = permit({
  name: 'switches',
  passes: 'no panic, and the chain is enabled',
  reasons: {
    panic: deopt('policy', 'All serving is stopped: see `wellworn resume`'),
    disabled: deopt('policy', 'The chain is switched off: see `wellworn enable`'),
  },
  onChain({ step, entry }) {
    if (step.source.panicked) return { reason: 'panic' };
    return entry.disabled ? { reason: 'disabled' } : undefined;
  },
});

export const EVIDENCE = permit({
  name: 'evidence',
  passes: 'the step is promoted',
  reasons: {
    'in-shadow': noDeopt('not learned', 'The chain has too little evidence so far'),
    'young-step': deopt('not learned', 'The chain is promoted, but this step of it has too little evidence'),
    demoted: deopt('model drifted', 'The step was demoted, and has not been learned again yet'),
  },
  onChain({ entry }) {
    if (entry.state === 'promoted') return undefined;
    return { reason: entry.state === 'shadow' ? 'in-shadow' : 'demoted' };
  },
  onAnswer({ standing, policy, prediction }) {
    if (standing.state === 'demoted') return { reason: 'demoted' };
    // The config may have changed since the rule was certified. A certificate for a larger budget does not do.
    const { kind, budget } = poolOf(policy, toolsOf(prediction.turn));
    // A write passes the strictest tests, so its certificate holds if its tool turns out to be harmless.
    const coversKind = standing.kind === kind || standing.kind === 'write';
    const certified = standing.state === 'promoted' && coversKind && standing.budget <= budget;
    return certified ? undefined : { reason: 'young-step' };
  },
});

export const CONFIDENCE = permit({
  name: 'confidence',
  passes: 'it is above the threshold',
  reasons: { 'low-confidence': deopt('input differs', 'Confidence is below the certified threshold') },
  onAnswer({ prediction: { confidence }, standing: { threshold } }) {
    if (confidence >= threshold) return undefined;
    return { reason: 'low-confidence', detail: `${confidence.toFixed(3)} < ${threshold}` };
  },
});

export const FIT = permit({
  name: 'fit',
  passes: 'the answer fits the schema and the request',
  reasons: {
    'does-not-fit': deopt('request', "The answer breaks a schema, or the request's tool choice, stops or token limit"),
  },
  borrows: 'declined',
  onAnswer({ step: { trace, settings }, prediction: { turn } }) {
    const { noCalls, noReply } = trace.request.demands;
    const refused = turn.calls.length ? noCalls : noReply;
    if (refused) return { reason: 'declined', detail: refused };
    const detail = misfit(turn, trace.request, settings);
    return detail ? { reason: 'does-not-fit', detail } : undefined;
  },
});

function servedInARow({ turns }: EvaluationContext): number {
  return turns.length - 1 - turns.findLastIndex(({ calls }) => !isServedCallId(calls[0]?.id ?? ''));
}

/** Chains learn from redacted text. One may answer only if the text as it really is gives the same turn. */
function holdsUnredacted({ step, version, program, context, prediction }: Answered): boolean {
  if (step.unredacted === step.trace.request) return true;
  const { prompt, messages } = step.unredacted;
  const real = new EvaluationContext(promptInput(version.template, findClock(prompt)), messages);
  real.vector = context.vector;
  const action = own(program.rules, prediction.rule)?.action;
  const turn = action && perform(action, new Evaluator(real, program.models));
  return turn !== undefined && turnKey(turn) === turnKey(prediction.turn);
}

export const RUN = permit({
  name: 'run',
  passes: 'nothing in the run forbids it',
  reasons: {
    'safety-check': deopt('policy', 'The answer hardly ever varies over open text, so the rare one is what matters'),
    'too-many-served': deopt('policy', 'The run reached the cap on served steps in a row'),
    'trimmed-history': deopt('policy', 'The history was windowed, filtered or summarised, so no write is served'),
    redacted: deopt('policy', 'The answer depends on text that `redact` removed'),
  },
  onAnswer(answered) {
    const { step, program, policy, context, prediction, standing } = answered;
    if (own(program.rules, prediction.rule)?.safetyCheck && !policy.serveSafetyChecks)
      return { reason: 'safety-check' };
    if (servedInARow(context) >= policy.maxServedInARow) return { reason: 'too-many-served' };
    if (standing.kind === 'write' && step.memory.trimmed(step.trace, context)) return { reason: 'trimmed-history' };
    return holdsUnredacted(answered) ? undefined : { reason: 'redacted' };
  },
});

export const LEASE = permit({
  name: 'lease',
  passes: 'a daemon checks the audits',
  reasons: { 'lease-expired': deopt('fault', 'No daemon is checking audits') },
  onAnswer: ({ step }) => (step.mode === 'frozen' || step.source.leased ? undefined : { reason: 'lease-expired' }),
});

export const WATCH = permit({
  name: 'watch',
  passes: 'it is no retry, and the step has not just missed',
  reasons: {
    'repeated-request': deopt('policy', 'The same request was just served: a retry or a regenerate'),
    suspended: deopt('model drifted', 'The step has just missed, and is checked on every call until it is cleared'),
  },
  onAnswer({ step: { mode, memory, trace }, entry, context, prediction, standing }) {
    if (mode === 'frozen') return undefined;
    if (memory.justServed(trace, context)) return { reason: 'repeated-request' };
    return memory.suspended(ruleKey(entry.id, prediction.rule), standing) ? { reason: 'suspended' } : undefined;
  },
});

export const POLICY = permit({
  name: 'policy',
  passes: 'the config allows it',
  reasons: {
    denied: deopt('policy', 'The agent may not be served: see `wellworn allow --agent`'),
    'over-limit': deopt('policy', 'An argument is outside the limits in the config'),
    'not-allowed': deopt('policy', 'The tool may not be served: see `wellworn allow`'),
    'shadow-mode': noDeopt('policy', 'The step would have been served, but the mode is `shadow`'),
  },
  onAnswer({ step, policy, prediction: { turn } }) {
    if (!policy.serve) return { reason: 'denied' };
    for (const call of turn.calls) {
      const argument = brokenLimit(call, policy);
      if (argument !== undefined) return { reason: 'over-limit', detail: `${call.name}.${argument}` };
    }
    const barred = turn.calls.find(({ name }) => !mayServe(policy, name));
    if (barred) return { reason: 'not-allowed', detail: barred.name };
    return step.mode === 'shadow' ? { reason: 'shadow-mode' } : undefined;
  },
});

/** The configured rate is the least, and 0 turns audits off. A young rule, or an unsure answer, is audited more. */
export function auditRate({ step: { mode, settings }, policy, standing, prediction }: Answered): number {
  const configured = policy.audit[standing.kind];
  if (mode === 'frozen' || configured === 0) return 0;
  const forAge = standing.young ? configured * settings.youngAuditFactor : configured;
  const forDoubt = (1 - prediction.confidence) * settings.auditsPerDoubt;
  return Math.min(1, Math.max(forAge, forDoubt));
}

export const AUDIT = permit({
  name: 'audit',
  passes: 'it was not drawn',
  reasons: { audit: noDeopt('audit', 'Drawn at random to compare the chain with the model') },
  onAnswer(answered) {
    const { step, entry, prediction } = answered;
    return step.audits.draw(ruleKey(entry.id, prediction.rule), auditRate(answered)) ? { reason: 'audit' } : undefined;
  },
});
