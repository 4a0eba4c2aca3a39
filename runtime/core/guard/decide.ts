// Decides one step: served, audited, or live and why.

import type { ChainEntry, Standing, VersionEntry } from '../chain/catalog.js';
import { own } from '../json.js';
import type { Exit } from './check.js';
import { isExit } from './check.js';
import type { Located } from './find-chain.js';
import type { GuardedStep, Outcome } from './guarded-step.js';
import { auditRate } from './permit.js';
import type { Prediction } from './predict.js';
import type { Reason } from './table.js';
import { findChain, PERMITS, predict, REASONS } from './table.js';

export interface Decision extends Partial<Exit<Reason>> {
  outcome: Outcome;
  /** Whether a promoted chain stepped aside. */
  deopt: boolean;
  version?: VersionEntry;
  chain?: ChainEntry;
  /** The rule that the chain came to, and how it stands. */
  rule?: string;
  standing?: Standing;
  /** Set if the chain had an answer, whether or not that is served. */
  prediction?: Prediction;
  /** For an audit: the chance with which it was drawn. */
  auditRate?: number;
}

export function live({ reason, detail }: Exit<Reason>): Decision {
  return { outcome: 'live', reason, detail, deopt: REASONS[reason].deopt };
}

/** Runs the chain, and once more with the message's embedding if it asked for that. */
async function runChain({ step, program, context }: Located): Promise<ReturnType<typeof predict>> {
  const withoutEmbedding = predict(program, context, step.settings);
  if (!context.wantsVector) return withoutEmbedding;
  context.vector = await step.embed(context.message.text);
  return context.vector ? predict(program, context, step.settings) : { reason: 'no-embedding' };
}

function firstExit(ask: (permit: (typeof PERMITS)[number]) => Exit<Reason> | undefined): Exit<Reason> | undefined {
  for (const permit of PERMITS) {
    const exit = ask(permit);
    if (exit) return exit;
  }
  return undefined;
}

export async function decide(step: GuardedStep): Promise<Decision> {
  const located = findChain(step);
  if (isExit(located)) return live(located);

  // A chain that may not serve is run too, since comparing its answer with the model's is how drift shows.
  const predicted = await runChain(located);
  const { version, entry } = located;
  const standing = own(entry.steps, predicted.rule ?? '');
  const prediction = isExit(predicted) ? undefined : predicted;
  const reached = { version, chain: entry, rule: predicted.rule, standing, prediction };

  // An embedding or a long history may have taken time, in which someone may have stopped all serving.
  step.source.refresh();
  const chainExit = firstExit((permit) => permit.onChain?.(located));
  if (chainExit) {
    // Switching off a chain that never served costs nothing, so that is no deopt.
    return { ...reached, ...live(chainExit), deopt: entry.state === 'promoted' || chainExit.reason === 'demoted' };
  }
  if (isExit(predicted)) return { ...reached, ...live(predicted) };
  if (!standing) return { ...reached, ...live({ reason: 'young-step' }) };

  const answered = { ...located, prediction: predicted, standing };
  const exit = firstExit((permit) => permit.onAnswer?.(answered));
  if (!exit) return { ...reached, outcome: 'served', deopt: false };
  if (exit.reason !== 'audit') return { ...reached, ...live(exit) };
  return { ...reached, outcome: 'audited', reason: 'audit', deopt: false, auditRate: auditRate(answered) };
}
