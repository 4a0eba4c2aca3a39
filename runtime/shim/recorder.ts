// Turns a finished step into a spool record, and into what this process remembers of it.
import type { Decision } from '../core/guard/decide.js';
import type { Memory } from '../core/guard/memory.js';
import { type Caller, runOf, type Trace } from '../core/guard/trace.js';
import { type Answer, turnKey } from '../core/messages/message.js';
import { type Redact, redactMessage } from '../core/messages/redact.js';
import { SETTINGS } from '../core/settings.js';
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
  readonly #endpoints = new Set<string>();

  constructor(spool: Spool, memory: Memory, redact: Redact | undefined) {
    this.#spool = spool;
    this.#memory = memory;
    this.#redact = redact;
  }

  /** Each id is a response's, or that of a step that got none. */
  stateful(scope: string, ids: string[]): void {
    this.#memory.noteStateful(ids);
    this.#spool.add({ type: 'stateful', scope, ids });
  }

  unrecognised(endpoint: string): void {
    if (this.#endpoints.has(endpoint) || this.#endpoints.size >= MOST_ENDPOINTS) return;
    this.#endpoints.add(endpoint);
    this.#spool.add({ type: 'unrecognised', at: Date.now(), endpoint });
  }

  finish({ id, startedAt, caller, trace, decision }: OpenStep, answer: Answer): void {
    const { outcome, reason, detail, deopt, chain, step, standing, prediction, auditRate = 1 } = decision;
    const served = outcome === 'served';
    const real = trace && !tooDeep(answer.turn) ? answer.turn : undefined;
    const turn = real && this.#redact ? redactMessage(real, this.#redact) : real;
    const agreed = prediction && real && !served ? turnKey(prediction.turn) === turnKey(real) : undefined;
    const teaches = turn && real && !served && !trace?.request.declined && turnKey(turn) === turnKey(real);
    const record: StepRecord = {
      type: 'step',
      id,
      at: Date.now(),
      run: trace ? runOf(trace, turn) : (caller.run ?? id),
      scope: caller.scope,
      agent: caller.agent,
      asked: trace?.asked,
      ...{ outcome, reason, detail, deopt, step, agreed, turn },
      chain: chain?.id,
      revision: chain?.revision,
      confidence: prediction?.confidence,
      ...(standing?.state === 'promoted' && {
        kind: standing.kind,
        budget: standing.budget,
        threshold: standing.threshold,
      }),
      weight: teaches ? 1 / auditRate : 0,
      responseId: answer.id,
      snapshot: answer.snapshot,
      usage: answer.usage,
      ms: Math.round(performance.now() - startedAt),
    };
    this.#spool.add(record, trace);
    if (!trace) return;

    const { stored, buildsOn } = trace.request;
    if (stored) this.#memory.noteResponse(answer.id ?? id, trace.asked.signature);
    if (buildsOn) this.stateful(caller.scope, [...buildsOn, answer.id ?? id]);
    if (turn && !served) this.#memory.noteSnapshot(trace.asked.signature, answer.snapshot ?? '', record.at);
    const watched = agreed !== undefined && standing?.state === 'promoted' && reason !== 'low-confidence';
    if (watched && prediction)
      this.#memory.noteComparison(`${chain?.id} ${step}`, standing, prediction.confidence, !agreed);
    const turnedHot = this.#memory.note(trace, turn, served) === SETTINGS.hotCount;
    if (turnedHot || (watched && !agreed)) this.#spool.flush();
  }
}
