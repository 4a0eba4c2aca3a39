// Decides one step: served, audited, or live and why.

import type { ChainEntry, Standing, VersionEntry } from '../chain/catalog.js';
import { own } from '../json.js';
import { anchorName } from '../messages/anchor.js';
import type { Place } from './channel.js';
import type { Exit } from './check.js';
import { isExit } from './check.js';
import type { Located } from './find-chain.js';
import type { GuardedStep, Outcome } from './guarded-step.js';
import { readAhead } from './observe.js';
import { obstacleToEveryRule, obstacleToRule } from './obstacle.js';
import { AUDIT, auditRate } from './permit.js';
import type { Prediction } from './predict.js';
import { checksTextAt } from './support.js';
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

/** As much of a decision as the agent has to wait for. */
export interface Verdict {
  decision: Decision;
  /**
   * Set if the step goes live before its chain has answered. It runs the chain, since comparing that answer with the
   * model's is how drift shows, and gives the decision to record. That decision is live too.
   */
  compare?(): Promise<Decision>;
}

type Predicted = ReturnType<typeof predict>;

const OUT_OF_TIME: Exit<Reason> = { reason: 'out-of-time' };

const timeLeft = ({ pace }: GuardedStep, budgetMs: number): number => (pace ? budgetMs - pace.elapsedMs() : Infinity);

/** Does work that yields how many characters it has read, with pauses for the host. Gives whether it ended in time. */
async function inSlices(step: GuardedStep, work: Iterable<number>, slice: number, budgetMs: number): Promise<boolean> {
  if (!step.pace) return true;
  let sincePause = 0;
  for (const characters of work) {
    sincePause += characters;
    if (sincePause < slice) continue;
    sincePause = 0;
    await step.pace.pause();
    if (timeLeft(step, budgetMs) <= 0) return false;
  }
  return true;
}

function readResults({ step, program, context }: Located, budgetMs: number): Promise<boolean> {
  const wanted = (place: Place): boolean =>
    Object.values(program.rules).some(({ support }) => checksTextAt(support, place));
  return inSlices(step, readAhead(context, wanted), step.settings.charactersPerSlice, budgetMs);
}

async function predictWithEmbedding({ step, program, context }: Located, withinMs?: number): Promise<Predicted> {
  context.vector = await step.embed(context.message.text, withinMs, program.embeddingModel);
  return context.vector ? predict(program, context, step.settings) : { reason: 'no-embedding' };
}

function firstExit(ask: (permit: (typeof PERMITS)[number]) => Exit<Reason> | undefined): Exit<Reason> | undefined {
  for (const permit of PERMITS) {
    const exit = ask(permit);
    if (exit) return exit;
  }
  return undefined;
}

/** Applies the permits to what the chain gave. A step with an `obstacle` has already been sent to the model. */
function conclude(located: Located, predicted: Predicted, obstacle?: Exit<Reason>): Decision {
  const { version, entry } = located;
  const standing = own(entry.steps, predicted.rule ?? '');
  const prediction = isExit(predicted) ? undefined : predicted;
  const reached = { version, chain: entry, rule: predicted.rule, standing, prediction };

  const chainExit = firstExit((permit) => permit.onChain?.(located));
  if (chainExit) {
    // Switching off a chain that never served costs nothing, so that is no deopt.
    return { ...reached, ...live(chainExit), deopt: entry.state === 'promoted' || chainExit.reason === 'demoted' };
  }
  if (isExit(predicted)) return { ...reached, ...live(predicted) };
  if (!standing) return { ...reached, ...live({ reason: 'young-step' }) };

  const answered = { ...located, prediction: predicted, standing };
  const exit = firstExit((permit) => (obstacle && permit === AUDIT ? obstacle : permit.onAnswer?.(answered)));
  if (!exit) return { ...reached, outcome: 'served', deopt: false };
  if (exit.reason !== 'audit') return { ...reached, ...live(exit) };
  return { ...reached, outcome: 'audited', reason: 'audit', deopt: false, auditRate: auditRate(answered) };
}

function liveAtOnce(located: Located, obstacle: Exit<Reason>): Verdict {
  const { step, program, context } = located;
  const { compareBudgetMs } = step.settings;
  const decision = conclude(located, obstacle);
  async function compare(): Promise<Decision> {
    if (!(await readResults(located, compareBudgetMs))) return decision;
    let predicted = predict(program, context, step.settings);
    if (context.wantsVector)
      predicted = await predictWithEmbedding(located, step.pace && timeLeft(step, compareBudgetMs));
    return conclude(located, predicted, obstacle);
  }
  return { decision, compare };
}

/** Runs the chain only as far as it takes to tell whether the step is served. */
export async function verdictOn(step: GuardedStep): Promise<Verdict> {
  const { trace, source, settings } = step;
  // A chain reads the history by its hashes. Where there is none, hashing can wait until the model is at work.
  const hasChain = source.versionsOf(trace.signature).some(({ chains }) => own(chains, anchorName(trace.anchor)));
  if (hasChain) await inSlices(step, trace.hashAhead(), settings.charactersCopiedPerSlice, Infinity);
  const located = findChain(step);
  if (isExit(located)) return { decision: live(located) };

  const obstacle = firstExit((permit) => permit.onChain?.(located)) ?? obstacleToEveryRule(located);
  if (obstacle) return liveAtOnce(located, obstacle);
  const inTime = timeLeft(step, settings.stepBudgetMs) > 0 && (await readResults(located, settings.stepBudgetMs));
  if (!inTime) return liveAtOnce(located, OUT_OF_TIME);

  let predicted = predict(located.program, located.context, settings);
  if (located.context.wantsVector) {
    // If the chain came to a rule without the embedding, that can only turn the rule down.
    const againstRule = predicted.rule === undefined ? undefined : obstacleToRule(located, predicted.rule);
    if (againstRule) return liveAtOnce(located, againstRule);
    const left = timeLeft(step, settings.stepBudgetMs);
    if (left <= 0) return liveAtOnce(located, OUT_OF_TIME);
    predicted = await predictWithEmbedding(located, left < settings.embedDeadlineMs ? left : undefined);
  }
  // An embedding or a long history may have taken time, in which someone may have stopped all serving.
  step.source.refresh();
  return { decision: conclude(located, predicted) };
}

/** The whole decision, for a caller that has no model to keep busy meanwhile. */
export async function decide(step: GuardedStep): Promise<Decision> {
  const { decision, compare } = await verdictOn(step);
  return compare ? compare() : decision;
}
