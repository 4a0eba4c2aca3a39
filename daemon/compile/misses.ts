// A refusal, or an answer that `redact` changes, is no case. If a rule missed it, it is a trial all the same.
import type { Trial } from '../../models/certify/trial.js';
import type { Evidence } from '../../models/learn/evidence.js';
import { trialName } from '../../models/learn/trials.js';
import { toolsIn } from '../../runtime/core/chain/action.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { chanceSeen } from '../../runtime/core/guard/audits.js';
import { own } from '../../runtime/core/json.js';
import type { Policy } from '../../runtime/core/policy.js';
import { unlearnedMisses, wasStopped } from '../store/cases.js';
import type { Store } from '../store/store.js';
import type { StoredChain } from './agent.js';
import type { LeastChance } from './chances.js';

/** Adds a missed trial for each such step that has none yet, as the shim predicted it. `before` is the program that it ran. */
export async function withUnlearnedMisses(
  store: Store,
  { row, program, evidence }: Pick<StoredChain, 'row' | 'program' | 'evidence'>,
  { audit }: Policy,
  { before, leastChance }: { before?: Program; leastChance?: LeastChance } = {},
): Promise<Evidence> {
  const steps = await unlearnedMisses(store, row.id, evidence.refused ?? row.pinned_after ?? 0);
  const missed: Trial[] = [];
  for (const { seq, run, task, step, confidence, outcome, reason, kind } of steps.toReversed()) {
    const rule = own(before?.rules, step) ?? own(program?.rules, step);
    if (!rule) continue;
    const tools = toolsIn(rule.action);
    // The rate of such an audit is not stored. The configured one is the least that it can have been.
    const chance = outcome === 'audited' && kind ? chanceSeen(audit[kind], store.environment.settings) : 1;
    missed.push({
      seq,
      run: trialName(run),
      task: trialName(task),
      rule: step,
      tools,
      score: confidence,
      uncalibrated: confidence,
      right: false,
      chance,
      leastChance: Math.min(chance, leastChance?.(tools, seq) ?? 1),
      stopped: wasStopped(reason),
    });
  }
  return { ...evidence, trials: [...evidence.trials, ...missed], refused: steps[0]?.seq ?? evidence.refused };
}
