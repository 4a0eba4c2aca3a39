// Draws audits by Chromy's sequential method. Each call has exactly its rate's chance, as with a coin, but every stretch
// of 1 / rate calls has one audit at a random place in it. A coin now and then leaves a step unchecked for far longer.
import { Recent } from '../memo.js';
import { SETTINGS } from '../settings.js';

export class Audits {
  /** For each step: how much of its current stretch has gone by, and whether that stretch has had its audit. */
  readonly #stretches = new Recent<{ gone: number; drawn: boolean }>(SETTINGS.rememberedRuns);

  draw(step: string, rate: number): boolean {
    const { gone, drawn } = this.#stretches.get(step) ?? { gone: 0, drawn: false };
    const over = gone + rate - 1;
    if (over < 0) {
      const audit = !drawn && Math.random() * (1 - gone) < rate;
      this.#stretches.set(step, { gone: gone + rate, drawn: drawn || audit });
      return audit;
    }
    // This call ends one stretch and begins the next. It is the last chance of the one, or else the first of the other.
    const forNext = drawn && (rate >= 1 || Math.random() * gone < over);
    this.#stretches.set(step, { gone: over, drawn: forNext });
    return !drawn || forNext;
  }
}
