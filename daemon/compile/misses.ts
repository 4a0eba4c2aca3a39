// A refusal, or an answer that `redact` changes, is no case. If a rule missed it, it is a trial all the same.
import type { Trial } from '../../models/certify/trial.js';
import type { Evidence } from '../../models/learn/evidence.js';
import { trialName } from '../../models/learn/trials.js';
import { toolsIn } from '../../runtime/core/chain/action.js';
import { chanceSeen } from '../../runtime/core/guard/audits.js';
import { own } from '../../runtime/core/json.js';
import type { Policy } from '../../runtime/core/policy.js';
import { unlearnedMisses } from '../store/cases.js';
import type { Store } from '../store/store.js';
import type { StoredChain } from './agent.js';

/** Adds a missed trial for each such step that has none yet, as the shim predicted it. */
export async function withUnlearnedMisses(
  store: Store,
  { row, program, evidence }: Pick<StoredChain, 'row' | 'program' | 'evidence'>,
  { audit }: Policy,
): Promise<Evidence> {
  const steps = await unlearnedMisses(store, row.id, evidence.refused ?? row.pinned_after ?? 0);
  const missed = steps.toReversed().flatMap(({ seq, run, task, step, confidence, outcome, kind }): Trial[] => {
    const rule = own(program?.rules, step);
    // The rate of such an audit is not stored. The configured one is the least that it can have been.
    const chance = outcome === 'audited' && kind ? chanceSeen(audit[kind], store.environment.settings) : 1;
    const names = { seq, run: trialName(run), task: trialName(task), rule: step };
    const scores = { score: confidence, uncalibrated: confidence };
    return rule
      ? [{ ...names, ...scores, tools: toolsIn(rule.action), right: false, chance, leastChance: chance }]
      : [];
  });
  return { ...evidence, trials: [...evidence.trials, ...missed], refused: steps[0]?.seq ?? evidence.refused };
}
