// Remembers since when each chain has been due, so that the daemon can say how far behind it is without a query.
import type { GrownChain } from '../store/chains.js';
import type { Store } from '../store/store.js';
import { dueChains } from './due.js';

export interface CompileStatus {
  /** How many chains are due, with those that are being compiled. */
  due: number;
  longestWaitMs: number;
  behind: boolean;
}

export class Backlog {
  readonly #store: Store;
  #dueSince = new Map<string, number>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** Gives the chains that are due now. */
  async survey(growth: number): Promise<GrownChain[]> {
    const due = await dueChains(this.#store, growth);
    const now = this.#store.environment.now();
    this.#dueSince = new Map(due.map(({ id }) => [id, this.#dueSince.get(id) ?? now]));
    return due;
  }

  done(chain: string): void {
    this.#dueSince.delete(chain);
  }

  get status(): CompileStatus {
    const { now, settings } = this.#store.environment;
    let longestWaitMs = 0;
    for (const since of this.#dueSince.values()) longestWaitMs = Math.max(longestWaitMs, now() - since);
    return { due: this.#dueSince.size, longestWaitMs, behind: longestWaitMs > settings.compilesBehindMs };
  }
}
