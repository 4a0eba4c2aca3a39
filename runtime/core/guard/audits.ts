// Draws audits by Chromy's sequential method. Each call has exactly its rate's chance, as with a coin, but every stretch
// of 1 / rate calls has one audit at a random place in it. A coin now and then leaves a rule unchecked for far longer.

import type { Environment } from '../environment.js';
import { Recent } from '../memo.js';

export class Audits {
  readonly #random: () => number;
  /** For each rule: how much of its current stretch has gone by, and whether that stretch has had its audit. */
  readonly #stretches: Recent<{ gone: number; drawn: boolean }>;
  /** For each request whose audit got no answer: the chance with which that audit was drawn. */
  readonly #owed: Recent<number>;

  constructor({ random, settings }: Pick<Environment, 'random' | 'settings'>) {
    this.#random = random;
    this.#stretches = new Recent(settings.rememberedRuns);
    this.#owed = new Recent(settings.rememberedRuns);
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
