// Remembers what each of a compile's actions gives on each of its requests.
//
// There are hundreds of actions and thousands of requests, and the actions mostly give the same few turns. So each turn's
// key is kept once, and an action keeps only a number for each request.

import { obtain } from '../../runtime/core/memo.js';
import type { EvaluationContext } from '../../runtime/core/messages/context.js';

type OutcomeOn = (context: EvaluationContext) => string;

const NOT_YET_KNOWN = 0;

export class Outcomes {
  readonly #requests = new Map<EvaluationContext, number>();
  readonly #numbers = new Map<string, number>();
  /** By their numbers. The first place is that of `NOT_YET_KNOWN`. */
  readonly #outcomes: string[] = [''];

  /** Gives a function like `compute`, which calls it at most once for each request. */
  remembering(compute: OutcomeOn): OutcomeOn {
    let known = new Uint32Array(0);
    return (context) => {
      const request = obtain(this.#requests, context, () => this.#requests.size);
      if (request >= known.length) {
        const longer = new Uint32Array(Math.max(this.#requests.size, Math.ceil(1.25 * known.length)));
        longer.set(known);
        known = longer;
      }
      if (known[request] === NOT_YET_KNOWN) known[request] = this.#numberOf(compute(context));
      return this.#outcomes[known[request] as number] as string;
    };
  }

  #numberOf(outcome: string): number {
    return obtain(this.#numbers, outcome, () => this.#outcomes.push(outcome) - 1);
  }
}
