// Says how often the rules that are being served are wrong, by the same evidence on which they were certified.

import { sumBy } from '../../runtime/core/group.js';
import type { Kind, Policy } from '../../runtime/core/policy.js';
import { mayServe } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Applicant } from './applicant.js';
import { missRate, upperBound } from './bound.js';
import type { Certificate } from './certificate.js';
import { strataServed } from './certificate.js';
import { withConfirmedLogs } from './imported.js';
import { poolsOf } from './judge.js';

export interface Estimate {
  kind: Kind;
  budget: number;
  trials: number;
  bestGuess: number;
  /** At this `confidence`. */
  wrongAtMost: number;
  confidence: number;
}

function beingServed(members: Applicant[], policy: Policy): Certificate {
  const served: Certificate = new Map();
  for (const rule of members) {
    const isAllowed = !rule.barred && rule.tools.every((tool) => mayServe(policy, tool));
    if (isAllowed && rule.before?.state === 'promoted') served.set(rule, rule.before.threshold);
  }
  return served;
}

/** `applicants` are the rules of one version. Gives an estimate for each of its pools that serves. */
export function estimatesOf(applicants: Applicant[], policy: Policy, settings: Settings): Estimate[] {
  return poolsOf(applicants, policy, settings).flatMap((given) => {
    const judged = withConfirmedLogs(given);
    const strata = strataServed(beingServed(judged.members, policy), judged);
    if (!strata.length) return [];
    const { kind, budget } = judged.pool;
    const confidence = settings.confidenceLevel[kind];
    return {
      kind,
      budget,
      trials: sumBy(strata, ({ trials }) => trials),
      bestGuess: missRate(strata),
      wrongAtMost: upperBound(strata, confidence, settings),
      confidence,
    };
  });
}
