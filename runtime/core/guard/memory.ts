// What one shim remembers of recent requests. It can only keep a step from being served, so losing it is safe.
import type { Catalog, Standing, VersionEntry } from '../chain/catalog.js';
import { SUMMARY } from '../languages/english.js';
import { Recent } from '../memo.js';
import { servedOnAnotherHistory } from '../messages/call-ids.js';
import type { EvaluationContext } from '../messages/context.js';
import { shapeOf } from '../messages/identity.js';
import type { Turn } from '../messages/message.js';
import type { Settings } from '../settings.js';
import { driftScore } from './drift.js';
import type { Trace } from './trace.js';

type Snapshot = Catalog['snapshots'][string];

/** A reason not to serve that was seen here, and when. */
type Hold = Pick<VersionEntry, 'rejected' | 'carries'> & { at: number };

/** A run may hold side calls, such as a safety check's or a sub-agent's, whose histories are their own. */
const runKey = ({ signature, caller }: Trace): string => `${signature} ${caller.run}`;
export const requestKey = (trace: Trace): string => `${runKey(trace)} ${trace.asked.task} ${trace.asked.history}`;

export class Memory {
  readonly #settings: Settings;
  /** How often each sequence of turn shapes was taken. */
  readonly #paths: Recent<number>;
  /** The turns that passed through here, by themselves and with the history that they answered. */
  readonly #turns: Recent<true>;
  readonly #histories: Recent<true>;
  /** For each named run: its last request's history, and whether that has ever shrunk. */
  readonly #runs: Recent<{ history: string; trimmed: boolean }>;
  readonly #servedRequests: Recent<true>;
  readonly #snapshots: Recent<Snapshot>;
  readonly #drift: Recent<number>;
  /** The signature of the request that each response answered. */
  readonly #responses: Recent<string>;
  readonly #statefulSignatures: Recent<true>;
  /** A step's comparison may end after the run has gone on, and must see the run as it was. */
  readonly #shrankWhenNoted = new WeakMap<Trace, boolean>();
  /** The histories whose last turn left an audit undecided. */
  readonly #underAudit: Recent<true>;
  /** By signature. */
  readonly #holds: Recent<Hold>;
  #lastServed: string | undefined;

  constructor(settings: Settings) {
    const size = settings.rememberedRuns;
    this.#settings = settings;
    this.#paths = new Recent(size);
    this.#turns = new Recent(size);
    this.#histories = new Recent(size);
    this.#runs = new Recent(size);
    this.#servedRequests = new Recent(size);
    this.#snapshots = new Recent(size);
    this.#drift = new Recent(size);
    this.#responses = new Recent(size);
    this.#statefulSignatures = new Recent(size);
    this.#holds = new Recent(size);
    this.#underAudit = new Recent(size);
  }

  /** Notes a finished step, and gives how often its path has now been taken. */
  note(trace: Trace, turn: Turn | undefined, served: boolean): number {
    const { asked, caller, request } = trace;
    this.#lastServed = served ? requestKey(trace) : undefined;
    if (this.#lastServed) this.#servedRequests.set(this.#lastServed, true);
    if (caller.run) {
      const trimmed = this.#shrank(trace);
      this.#shrankWhenNoted.set(trace, trimmed);
      this.#runs.set(runKey(trace), { history: asked.history, trimmed });
    }
    if (!turn) return 0;
    this.#turns.set(trace.hashAfter('', turn), true);
    this.#histories.set(trace.hashAfter(asked.history, turn), true);
    const turns = [...request.messages.filter((message) => message.role === 'assistant'), turn];
    const path = trace.digest(asked.signature + turns.map(shapeOf).join(' '));
    const taken = (this.#paths.get(path) ?? 0) + 1;
    this.#paths.set(path, taken);
    return taken;
  }

  /** Without a run's name or a call's id to go by, only the very next request can be told to be the same run's. */
  justServed(trace: Trace, context: EvaluationContext): boolean {
    const key = requestKey(trace);
    return trace.caller.run || context.exchanges.length ? this.#servedRequests.has(key) : this.#lastServed === key;
  }

  /** Whether the history shows signs of having been windowed, filtered or summarised. */
  trimmed(trace: Trace, context: EvaluationContext): boolean {
    const { messages, prompt, partial } = trace.request;
    if (partial || context.broken || this.#shrank(trace)) return true;
    const [first, second] = messages;
    if (first?.role === 'assistant' && first.calls.length && context.userMessages.length) return true;
    if ([prompt, first?.text, second?.text].some((text) => text && SUMMARY.test(text))) return true;
    return messages.some((message, index) => message.role === 'assistant' && this.#moved(trace, message, index));
  }

  /** Whether a turn that was served anywhere, or passed through here, came after another history than it has now. */
  #moved(trace: Trace, turn: Turn, index: number): boolean {
    if (servedOnAnotherHistory(turn.calls[0]?.id ?? '', trace.hashes[index - 1] ?? '')) return true;
    return this.#turns.has(trace.hashAfter('', turn)) && !this.#histories.has(trace.hashes[index] ?? '');
  }

  #shrank(trace: Trace): boolean {
    const noted = this.#shrankWhenNoted.get(trace);
    if (noted !== undefined) return noted;
    const before = trace.caller.run ? this.#runs.get(runKey(trace)) : undefined;
    if (!before) return false;
    return before.trimmed || (before.history !== '' && !trace.hashes.includes(before.history));
  }

  /** `history` is the hash of a history that ends in the model's turn. */
  noteUnderAudit(history: string): void {
    this.#underAudit.set(history, true);
  }

  /** Serving this step would take away the model's chance to show whether it agrees with an earlier one. */
  isUnderAudit(trace: Trace): boolean {
    return this.#underAudit.has(trace.hashAtLastTurn);
  }

  noteResponse(id: string, signature: string): void {
    this.#responses.set(id, signature);
  }

  /** The agents that got these responses lean on what the provider stores. */
  noteStateful(responses: string[]): void {
    for (const id of responses) {
      const signature = this.#responses.get(id);
      if (signature) this.#statefulSignatures.set(signature, true);
    }
  }

  stateful(signature: string): boolean {
    return this.#statefulSignatures.get(signature) === true;
  }

  /** A rejection waits for the daemon's word, and is not displaced by a later answer. */
  noteHold(signature: string, hold: Hold): void {
    this.#holds.set(`${signature} ${hold.rejected ? 'rejected' : 'carries'}`, hold);
  }

  /** What the catalog says, and what was seen here since the daemon last accounted for this agent. */
  holds({ signature, rejected, carries, settledAt = 0 }: VersionEntry): Omit<Hold, 'at'> {
    const unsettled = (kind: string): Hold | undefined => {
      const hold = this.#holds.get(`${signature} ${kind}`);
      return hold && hold.at > settledAt ? hold : undefined;
    };
    return { rejected: rejected ?? unsettled('rejected')?.rejected, carries: carries ?? unsettled('carries')?.carries };
  }

  noteSnapshot(signature: string, name: string, since: number): void {
    this.#snapshots.set(signature, { name, since });
  }

  /** The snapshot last seen, here or by the daemon. */
  snapshot(signature: string, published: Snapshot | undefined): string | undefined {
    const seen = this.#snapshots.get(signature);
    return seen && seen.since >= (published?.since ?? 0) ? seen.name : published?.name;
  }

  /** A rule that was demoted and has come back starts with a clean score, so its demotions are part of the key. */
  noteComparison(rule: string, standing: Standing, confidence: number, missed: boolean): void {
    const key = `${rule} ${standing.demotions}`;
    const doubt = Math.max(1 - confidence, standing.missRate);
    const score = driftScore(this.#drift.get(key) ?? 0, doubt, missed, this.#settings);
    this.#drift.set(key, Math.min(score, this.#settings.demoteAt));
  }

  suspended(rule: string, standing: Standing): boolean {
    const seenHere = this.#drift.get(`${rule} ${standing.demotions}`) ?? 0;
    return Math.max(standing.drift, seenHere) > this.#settings.suspendAt;
  }
}
