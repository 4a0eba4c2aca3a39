// What one shim remembers of recent requests. It can only keep a step from being served, so losing it is safe.

import type { Standing } from '../chain/catalog.js';
import { digest } from '../json.js';
import { Recent } from '../memo.js';
import { servedOnAnotherHistory } from '../messages/call-ids.js';
import type { Scene } from '../messages/context.js';
import { shapeOf, type Turn } from '../messages/message.js';
import { SETTINGS } from '../settings.js';
import { driftScore } from './drift.js';
import { hashAfter, type Trace } from './trace.js';

const SUMMARY =
  /\b(summary of (the |our )?(\w+ )?(conversation|chat|messages|history|dialog)|(conversation|chat|history) summary|conversation so far|(earlier|previous|older) (messages|turns) (were |have been )?(omitted|removed|truncated|summari[sz]ed))/i;

export class Memory {
  readonly #paths = new Recent<number>(SETTINGS.rememberedRuns);
  readonly #turns = new Recent<true>(SETTINGS.rememberedRuns);
  readonly #histories = new Recent<true>(SETTINGS.rememberedRuns);
  readonly #runs = new Recent<{ history: string; trimmed: boolean }>(SETTINGS.rememberedRuns);
  readonly #served = new Recent<true>(SETTINGS.rememberedRuns);
  readonly #snapshots = new Recent<{ name: string; since: number }>(SETTINGS.rememberedRuns);
  readonly #drift = new Recent<number>(SETTINGS.rememberedRuns);
  /** The signature of the request that each response answered. */
  readonly #responses = new Recent<string>(SETTINGS.rememberedRuns);
  readonly #stateful = new Recent<true>(SETTINGS.rememberedRuns);
  #lastServed: string | undefined;

  /** Notes a finished step, and gives how often its path has now been taken. */
  note(trace: Trace, turn: Turn | undefined, served: boolean): number {
    const { asked, caller, request } = trace;
    this.#lastServed = served ? requestKey(trace) : undefined;
    if (this.#lastServed) this.#served.set(this.#lastServed, true);
    if (caller.run) this.#runs.set(runKey(trace), { history: asked.history, trimmed: this.#shrank(trace) });
    if (!turn) return 0;
    this.#turns.set(hashAfter('', turn), true);
    this.#histories.set(hashAfter(asked.history, turn), true);
    const turns = [...request.messages.filter((message) => message.role === 'assistant'), turn];
    const path = digest(asked.signature + turns.map(shapeOf).join(' '));
    return this.#paths.set(path, (this.#paths.get(path) ?? 0) + 1);
  }

  /** Without a run's name or a call's id to go by, only the very next request can be told to be the same run's. */
  justServed(trace: Trace, scene: Scene): boolean {
    const key = requestKey(trace);
    return trace.caller.run || scene.exchanges.length ? this.#served.get(key) === true : this.#lastServed === key;
  }

  /** Whether the history shows signs of having been windowed, filtered or summarised. */
  trimmed(trace: Trace, scene: Scene): boolean {
    const { messages, prompt, partial } = trace.request;
    if (partial || scene.broken || this.#shrank(trace)) return true;
    const [first] = messages;
    if (first?.role === 'assistant' && first.calls.length && scene.said.length) return true;
    if ([prompt, first?.text, messages[1]?.text].some((text) => text && SUMMARY.test(text))) return true;
    return messages.some((message, index) => message.role === 'assistant' && this.#moved(message, trace.hashes, index));
  }

  /** Whether a turn that was served anywhere, or passed through here, came after another history than it has now. */
  #moved(turn: Turn, hashes: string[], index: number): boolean {
    if (servedOnAnotherHistory(turn.calls[0]?.id ?? '', hashes[index - 1] ?? '')) return true;
    return this.#turns.get(hashAfter('', turn)) === true && !this.#histories.get(hashes[index] ?? '');
  }

  #shrank(trace: Trace): boolean {
    const before = trace.caller.run ? this.#runs.get(runKey(trace)) : undefined;
    return (
      before !== undefined && (before.trimmed || (before.history !== '' && !trace.hashes.includes(before.history)))
    );
  }

  noteResponse(id: string, signature: string): void {
    this.#responses.set(id, signature);
  }

  /** The agents that got these responses lean on what the provider stores. */
  noteStateful(responses: string[]): void {
    for (const signature of responses.flatMap((id) => this.#responses.get(id) ?? []))
      this.#stateful.set(signature, true);
  }

  stateful(signature: string): boolean {
    return this.#stateful.get(signature) === true;
  }

  noteSnapshot(signature: string, name: string, since: number): void {
    this.#snapshots.set(signature, { name, since });
  }

  /** The snapshot last seen, here or by the daemon. */
  snapshot(signature: string, published: { name: string; since: number } | undefined): string | undefined {
    const seen = this.#snapshots.get(signature);
    return seen && seen.since >= (published?.since ?? 0) ? seen.name : published?.name;
  }

  noteComparison(step: string, standing: Standing, confidence: number, missed: boolean): void {
    const key = `${step} ${standing.demotions}`;
    const score = driftScore(this.#drift.get(key) ?? 0, Math.max(1 - confidence, standing.missRate), missed);
    this.#drift.set(key, Math.min(score, SETTINGS.demoteAt));
  }

  suspended(step: string, standing: Standing): boolean {
    return Math.max(standing.drift, this.#drift.get(`${step} ${standing.demotions}`) ?? 0) > SETTINGS.suspendAt;
  }
}

/** A run may hold side calls, such as a safety check's or a sub-agent's, whose histories are their own. */
const runKey = ({ asked, caller }: Trace): string => `${asked.signature} ${caller.run}`;
const requestKey = ({ asked, caller }: Trace): string =>
  `${asked.signature} ${caller.run} ${asked.task} ${asked.history}`;
