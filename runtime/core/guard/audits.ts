// Draws audits by Chromy's sequential method. Each call has exactly its rate's chance, as with a coin, but every stretch
// of 1 / rate calls has one audit at a random place in it. A coin now and then leaves a rule unchecked for far longer.

import type { Environment } from '../environment.js';
import { Recent } from '../memo.js';
import type { Turn } from '../messages/message.js';
import type { Settings } from '../settings.js';
import type { Trace } from './trace.js';

/** The chance that a step which is audited at this rate goes to the model, as an audit or in a control run. */
export const chanceSeen = (rate: number, { controlShare }: Settings): number => rate + (1 - rate) * controlShare;

export class Audits {
  readonly #random: () => number;
  /** For each rule: how much of its current stretch has gone by, and whether that stretch has had its audit. */
  readonly #stretches: Recent<{ gone: number; drawn: boolean }>;
  /** For each request whose audit got no answer: the chance with which that audit was drawn. */
  readonly #owed: Recent<number>;
  readonly #controlShare: number;
  /** Whether a run is a control run: by the history up to its last turn, and by the request that is under way. */
  readonly #controlHistories: Recent<boolean>;
  readonly #controlRequests = new WeakMap<Trace, boolean>();

  constructor({ random, settings }: Pick<Environment, 'random' | 'settings'>) {
    this.#random = random;
    this.#stretches = new Recent(settings.rememberedRuns);
    this.#owed = new Recent(settings.rememberedRuns);
    this.#controlShare = settings.controlShare;
    this.#controlHistories = new Recent(settings.rememberedRuns);
  }

  /** A run is drawn when this process first meets it. */
  isInControlRun(trace: Trace): boolean {
    const known = this.#controlRequests.get(trace) ?? this.#controlHistories.get(trace.hashAtLastTurn);
    const isControl = known ?? this.#random() < this.#controlShare;
    this.#controlRequests.set(trace, isControl);
    return isControl;
  }

  /** Notes the turn that a request got, so that the run's next request is known. */
  noteTurn(trace: Trace, turn: Turn): void {
    this.#controlHistories.set(trace.hashAfter(trace.asked.history, turn), this.isInControlRun(trace));
  }

  /** An audit that got no answer has checked nothing, so the retry of its request takes its place. */
  owe(request: string, rate: number): void {
    this.#owed.set(request, rate);
  }

  owedRate(request: string): number | undefined {
    return this.#owed.get(request);
  }

  settle(request: string): void {
    this.#owed.delete(request);
  }

  draw(rule: string, rate: number): boolean {
    const { gone, drawn } = this.#stretches.get(rule) ?? { gone: 0, drawn: false };
    const over = gone + rate - 1;
    if (over < 0) {
      const audit = !drawn && this.#random() * (1 - gone) < rate;
      this.#stretches.set(rule, { gone: gone + rate, drawn: drawn || audit });
      return audit;
    }
    // This call ends one stretch and begins the next. It is the last chance of the one, or else the first of the other.
    const forNext = drawn && (rate >= 1 || this.#random() * gone < over);
    this.#stretches.set(rule, { gone: over, drawn: forNext });
    return !drawn || forNext;
  }
}
