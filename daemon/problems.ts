// What has lately gone wrong in the daemon.
import type { Environment } from '../runtime/core/environment.js';

/** A lasting problem comes again whenever the lease is due. So one that has not come for this many turns is over. */
const SHOWN_FOR_RENEWALS = 3;

export class Problems {
  readonly #environment: Environment;
  readonly #log: (line: string) => void;
  #last: { message: string; at: number } | undefined;

  constructor(environment: Environment, log: (line: string) => void) {
    this.#environment = environment;
    this.#log = log;
  }

  /** A problem that comes again and again is logged once. */
  readonly report = (error: NodeJS.ErrnoException): void => {
    const message = error.message || String(error.code);
    if (message !== this.#last?.message) this.#log(`problem: ${message}`);
    this.#last = { message, at: this.#environment.now() };
  };

  get current(): string | undefined {
    const { now, settings } = this.#environment;
    const last = this.#last;
    return last && now() - last.at < SHOWN_FOR_RENEWALS * settings.renewLeaseMs ? last.message : undefined;
  }
}
