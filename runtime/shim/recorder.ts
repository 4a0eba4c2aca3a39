// Turns a finished step into a spool record, and into what this process remembers of it.
import type { Environment } from '../core/environment.js';
import type { Decision } from '../core/guard/decide.js';
import type { Memory } from '../core/guard/memory.js';
import { ruleKey } from '../core/guard/permit.js';
import type { Caller, Trace } from '../core/guard/trace.js';
import { compareTurns } from '../core/messages/agreement.js';
import { turnKey } from '../core/messages/identity.js';
import type { Turn } from '../core/messages/message.js';
import type { Redact } from '../core/messages/redact.js';
import { redactTurn } from '../core/messages/redact.js';
import type { Answer } from '../core/messages/request.js';
import { storedTurn } from '../core/messages/stored.js';
import { tooDeep } from '../core/text/structure.js';
import type { StepRecord } from './records.js';
import type { Spool } from './spool.js';

export interface OpenStep {
  id: string;
  startedAt: number;
  caller: Caller;
  /** Missing if the request could not be read. */
  trace?: Trace;
  decision: Decision;
  /** Set while the chain is still being run for comparison. Once it settles, `decision` is the final one. */
  comparing?: Promise<void>;
}

const MOST_ENDPOINTS = 10;

/** What a record says of the decision, and of how the chain's answer compares with the turn that the agent got. */
function decisionFields(decision: Decision, answered: Turn | undefined) {
  const { outcome, reason, detail, deopt, chain, rule, standing, prediction } = decision;
  const agreement = prediction
    ? compareTurns(prediction.turn, outcome === 'served' ? undefined : answered, standing?.kind)
    : 'unknown';
  const certified = standing?.state === 'promoted' ? standing : undefined;
  return {
    outcome,
    reason,
    detail,
    deopt,
    chain: chain?.id,
    revision: chain?.revision,
    step: rule,
    confidence: prediction?.confidence,
    kind: certified?.kind,
    budget: certified?.budget,
    threshold: certified?.threshold,
    agreed: agreement === 'unknown' ? undefined : agreement === 'agree',
  };
}

export class Recorder {
  readonly #spool: Spool;
  readonly #memory: Memory;
  readonly #redact: Redact | undefined;
  readonly #environment: Environment;
  readonly #endpoints = new Set<string>();

  constructor(spool: Spool, memory: Memory, redact: Redact | undefined, environment: Environment) {
    this.#spool = spool;
    this.#memory = memory;
    this.#redact = redact;
    this.#environment = environment;
  }

  /** Each id is a response's, or that of a step that got none. */
  stateful(scope: string, ids: string[]): void {
    this.#memory.noteStateful(ids);
    this.#spool.add({ type: 'stateful', scope, ids });
  }

  unrecognised(endpoint: string): void {
    if (this.#endpoints.has(endpoint) || this.#endpoints.size >= MOST_ENDPOINTS) return;
    this.#endpoints.add(endpoint);
    this.#spool.add({ type: 'unrecognised', at: this.#environment.now(), endpoint });
  }

  finish(step: OpenStep, answer: Answer): void {
    const { trace } = step;
    const answered = trace && !tooDeep(answer.turn?.calls) ? answer.turn : undefined;
    const kept = answered && this.#redact ? redactTurn(answered, this.#redact) : answered;
    const record = this.#recordOf(step, answer, answered, kept);
    const complete = (): void => {
      Object.assign(record, decisionFields(step.decision, answered));
      this.#noteComparison(step.decision, record);
    };
    // The record takes its place in the spool now, so that the steps of a run stay in order.
    this.#spool.add(record, trace, step.comparing?.then(complete));
    if (!step.comparing) this.#noteComparison(step.decision, record);
    if (trace) this.#remember(trace, record, kept);
  }

  /** `answered` is the turn that the agent got, and `kept` the same after `redact`. */
  #recordOf(
    { id, startedAt, caller, trace, decision }: OpenStep,
    answer: Answer,
    answered?: Turn,
    kept?: Turn,
  ): StepRecord {
    const { outcome, auditRate = 1 } = decision;
    const fromModel = outcome === 'served' ? undefined : answered;
    // A chain that learned from a turn which `redact` has changed would serve the placeholder.
    const isCase = fromModel && kept && !trace?.request.declined && turnKey(kept) === turnKey(fromModel);
    return {
      type: 'step',
      id,
      at: this.#environment.now(),
      run: trace ? trace.run(kept) : (caller.run ?? id),
      scope: caller.scope,
      agent: caller.agent,
      asked: trace?.asked,
      ...decisionFields(decision, answered),
      weight: isCase ? 1 / auditRate : 0,
      turn: kept && storedTurn(kept),
      responseId: answer.id,
      snapshot: answer.snapshot,
      usage: answer.usage,
      ms: Math.round(performance.now() - startedAt),
    };
  }

  #remember(trace: Trace, record: StepRecord, turn: Turn | undefined): void {
    const served = record.outcome === 'served';
    const response = record.responseId ?? record.id;
    const { stored, buildsOn } = trace.request;
    if (stored) this.#memory.noteResponse(response, trace.signature);
    if (buildsOn) this.stateful(record.scope, [...buildsOn, response]);
    if (turn && !served) this.#memory.noteSnapshot(trace.signature, record.snapshot ?? '', record.at);
    if (this.#memory.note(trace, turn, served) === this.#environment.settings.hotCount) this.#spool.flush();
  }

  #noteComparison({ chain, standing, prediction }: Decision, { agreed, reason }: StepRecord): void {
    // A miss says something about drift only if the rule was sure enough to have been served.
    const watched = agreed !== undefined && standing?.state === 'promoted' && reason !== 'low-confidence';
    if (!watched || !chain || !prediction) return;
    this.#memory.noteComparison(ruleKey(chain.id, prediction.rule), standing, prediction.confidence, !agreed);
    if (!agreed) this.#spool.flush();
  }
}
