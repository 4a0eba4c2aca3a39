// Keeps a chain's record of drifts in step with its trials.
import { type Evidence, trialsIn } from '../../models/learn/evidence.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { own } from '../../runtime/core/json.js';
import type { StoredChain } from './agent.js';

/**
 * A rule that has drifted is not served until it has been learned anew, but the old program predicts the cases that come
 * meanwhile. So a drift that is new to this compile lasts through all of those.
 */
export function withDriftsEnded(chain: StoredChain): StoredChain {
  const { row, evidence, cases } = chain;
  if (row.compiled_cases > 0 || !evidence.tested) return chain;
  const newest = cases.at(-1)?.seq ?? 0;
  const drifts = evidence.drifts.map((drift) =>
    drift.to >= evidence.tested ? { ...drift, to: Math.max(drift.to, newest) } : drift,
  );
  return { ...chain, evidence: { ...evidence, drifts } };
}

/** A drift is kept while it bears on a trial, or says where the record of a rule in force begins. */
export function withoutSpentDrifts(evidence: Evidence, { rules }: Program): Evidence {
  const drifts = evidence.drifts.filter(
    (drift, _, all) =>
      (own(rules, drift.rule) && drift === all.findLast(({ rule }) => rule === drift.rule)) ||
      trialsIn(evidence).some(({ rule, seq }) => rule === drift.rule && seq <= drift.to),
  );
  return { ...evidence, drifts };
}
