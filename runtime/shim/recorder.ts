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
}

const MOST_ENDPOINTS = 10;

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
    this.#spool.add(record, trace);
    if (trace) this.#remember(trace, step.decision, record, kept);
  }

  /** `answered` is the turn that the agent got, and `kept` the same after `redact`. */
  #recordOf(
    { id, startedAt, caller, trace, decision }: OpenStep,
    answer: Answer,
    answered?: Turn,
    kept?: Turn,
  ): StepRecord {
    const { outcome, reason, detail, deopt, chain, rule, standing, prediction, auditRate = 1 } = decision;
    const fromModel = outcome === 'served' ? undefined : answered;
    const agreement = prediction ? compareTurns(prediction.turn, fromModel, standing?.kind) : 'unknown';
    // A chain that learned from a turn which `redact` has changed would serve the placeholder.
    const isCase = fromModel && kept && !trace?.request.declined && turnKey(kept) === turnKey(fromModel);
    const certified = standing?.state === 'promoted' ? standing : undefined;
    return {
      type: 'step',
      id,
      at: this.#environment.now(),
      run: trace ? trace.run(kept) : (caller.run ?? id),
      scope: caller.scope,
      agent: caller.agent,
      asked: trace?.asked,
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
      weight: isCase ? 1 / auditRate : 0,
      turn: kept && storedTurn(kept),
      responseId: answer.id,
      snapshot: answer.snapshot,
      usage: answer.usage,
      ms: Math.round(performance.now() - startedAt),
    };
  }

  #remember(trace: Trace, decision: Decision, record: StepRecord, turn: Turn | undefined): void {
    const { chain, standing, prediction } = decision;
    const served = record.outcome === 'served';
    const response = record.responseId ?? record.id;
    const { stored, buildsOn } = trace.request;
    if (stored) this.#memory.noteResponse(response, trace.signature);
    if (buildsOn) this.stateful(record.scope, [...buildsOn, response]);
    if (turn && !served) this.#memory.noteSnapshot(trace.signature, record.snapshot ?? '', record.at);

    // A miss says something about drift only if the rule was sure enough to have been served.
    const watched = record.agreed !== undefined && standing?.state === 'promoted' && record.reason !== 'low-confidence';
    if (watched && chain && prediction) {
      this.#memory.noteComparison(ruleKey(chain.id, prediction.rule), standing, prediction.confidence, !record.agreed);
    }
    const turnedHot = this.#memory.note(trace, turn, served) === this.#environment.settings.hotCount;
    if (turnedHot || (watched && !record.agreed)) this.#spool.flush();
  }
}
