// Runs rival programs of one chain over its stored cases, as they were and with their tools failing.

import type { StepReport } from '../../daemon/store/reports/chains.js';
import type { Case } from '../../models/case.js';
import { mainThreshold } from '../../models/certification/bound.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { digest } from '../../runtime/core/digest.js';
import type { Prediction } from '../../runtime/core/guard/predict.js';
import { predict } from '../../runtime/core/guard/table.js';
import { at, type Json, walk } from '../../runtime/core/json.js';
import { Scene } from '../../runtime/core/messages/context.js';
import { toolsOf, turnKey } from '../../runtime/core/messages/identity.js';
import type { Message } from '../../runtime/core/messages/message.js';
import { type Policy, poolOf } from '../../runtime/core/policy.js';

export interface Rival {
  name: string;
  program: Program;
  /** The newest case that it can have been made from. */
  through: number;
}

export interface Result {
  name: string;
  /** Of the cases: those that it answers, those that it answers as the model did, and those that it cannot have seen. */
  answered: number;
  agreed: number;
  unseen: number;
  /** `agreed` of `answered`, and of all cases. An audit stands for the served steps around it. */
  agreement: number | null;
  savings: number;
  withinBudget: boolean;
  /** Its branches, steps and operators. */
  size: number;
  /** Of the cases whose last result was replaced by an error: after how many it still answers, and still writes. */
  errors: { injected: number; answered: number; wrote: number };
}

const ERRORS = ['Error: the request timed out', '{"error": "service unavailable"}', '{"ok": false, "status": 500}'];

/** The same cases fail in the same way every time. */
function withError({ scene, seq }: Case, share: number): Scene | undefined {
  const last = scene.latest.at(-1)?.result;
  if (!last || Number.parseInt(digest(String(seq), 8), 16) / 2 ** 32 >= share) return undefined;
  const failed = (message: Message): Message =>
    message === last ? { ...last, text: ERRORS[seq % ERRORS.length] ?? '' } : message;
  return Object.assign(new Scene(scene.prompt, scene.messages.map(failed)), { vector: scene.vector });
}

function sizeOf({ root, steps }: Program): number {
  const parts = [root, Object.values(steps).map(({ action, jury }) => [action, jury?.conditions ?? []])];
  return walk(parts as unknown as Json).filter(([, part]) => typeof at(part, ['kind']) === 'string').length;
}

function tryOut(
  { name, program, through }: Rival,
  cases: Case[],
  failing: Scene[],
  standings: StepReport[],
  policy: Policy,
): Result {
  const answerTo = (scene: Scene): (Prediction & ReturnType<typeof poolOf>) | undefined => {
    const predicted = predict(program, scene);
    if ('reason' in predicted) return undefined;
    const pool = poolOf(policy, toolsOf(predicted.turn));
    const certified = standings.filter(({ state, kind }) => state === 'promoted' && kind === pool.kind);
    // A new step would be held to what its neighbours are.
    const threshold = (certified.find(({ id }) => id === predicted.step) ?? certified[0])?.threshold;
    return predicted.confidence >= (threshold ?? mainThreshold(pool.budget)) ? { ...predicted, ...pool } : undefined;
  };
  const answered = cases.flatMap(({ scene, key, weight }) => {
    const answer = answerTo(scene);
    return answer ? [{ weight, budget: answer.budget, agreed: turnKey(answer.turn) === key }] : [];
  });
  const agreed = answered.filter((answer) => answer.agreed);
  const weigh = (weighted: { weight: number }[]): number => weighted.reduce((sum, { weight }) => sum + weight, 0);
  const allowed = answered.reduce((sum, { weight, budget }) => sum + weight * budget, 0);
  const afterError = failing.flatMap((scene) => answerTo(scene) ?? []);
  return {
    name,
    answered: answered.length,
    agreed: agreed.length,
    unseen: cases.filter(({ seq }) => seq > through).length,
    agreement: answered.length ? weigh(agreed) / weigh(answered) : null,
    savings: weigh(agreed) / (weigh(cases) || 1),
    withinBudget: weigh(answered) - weigh(agreed) <= allowed,
    size: sizeOf(program),
    errors: {
      injected: failing.length,
      answered: afterError.length,
      wrote: afterError.filter(({ kind }) => kind === 'write').length,
    },
  };
}

/** The best first. Agreement decides until it is within the budget, then savings, then the smaller size. */
export function rankRivals(
  rivals: Rival[],
  cases: Case[],
  standings: StepReport[],
  policy: Policy,
  errors: number,
): Result[] {
  const failing = cases.flatMap((stored) => withError(stored, errors) ?? []);
  const fitness = ({ withinBudget, agreement }: Result): number => (withinBudget ? 1 : (agreement ?? 0));
  return rivals
    .map((rival) => tryOut(rival, cases, failing, standings, policy))
    .sort((a, b) => fitness(b) - fitness(a) || b.savings - a.savings || a.size - b.size);
}
