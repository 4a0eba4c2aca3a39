// Decides when a daemon mirrors the store into its home. A mirror's work grows with the catalog, so it is done only
// when there is news, and less often for a large catalog.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Home, stampOf } from '../../runtime/shim/home.js';
import { serially } from '../loops/serially.js';
import type { Store } from '../store/store.js';
import { type Mirrored, mirror, newsOf, renewLease } from './mirror.js';
import { syncPanic } from './panic.js';

export class Publisher {
  readonly #store: Store;
  readonly #home: Home;
  readonly #closing: AbortSignal;
  readonly #checkedFiles = new Map<string, string>();
  #last: Mirrored | undefined;
  #news = '';
  #mirroredAt = 0;
  #lease = { renewedAt: 0, stamp: '' };

  constructor(store: Store, home: Home, closing: AbortSignal) {
    this.#store = store;
    this.#home = home;
    this.#closing = closing;
  }

  /** A lease that was renewed a moment ago is left alone, unless its file has been touched. */
  renewLease(): void {
    const { environment } = this.#store;
    const { leaseMs, leaseSpentForRenewal } = environment.settings;
    const isFresh = Math.abs(environment.now() - this.#lease.renewedAt) < leaseSpentForRenewal * leaseMs;
    if (isFresh && stampOf(this.#home.lease) === this.#lease.stamp) return;
    renewLease(this.#home, environment);
    this.#lease = { renewedAt: environment.now(), stamp: stampOf(this.#home.lease) };
  }

  /** Mirrors at once, which also mends the home's files and removes those that were replaced. */
  readonly mirror: () => Promise<void> = serially(async () => {
    const news = await newsOf(this.#store, this.#home);
    this.#last = await mirror(this.#store, this.#home, { checked: this.#checkedFiles, last: this.#last });
    this.#news = news;
    this.#mirroredAt = this.#store.environment.now();
  });

  /** Mirrors if there is news, or if the files were last checked a while ago. Once closing, it does nothing. */
  readonly follow: () => Promise<void> = serially(async () => {
    if (this.#closing.aborted) return;
    const { now, settings } = this.#store.environment;
    const sinceMs = Math.abs(now() - this.#mirroredAt);
    if (sinceMs < settings.renewLeaseMs && (await newsOf(this.#store, this.#home)) === this.#news) return;
    const pauseMs = Math.min(this.#checkedFiles.size * settings.mirrorPauseMsPerChain, settings.longestMirrorPauseMs);
    if (sinceMs < pauseMs) {
      // A panic does not wait for the pause.
      await syncPanic(this.#store, this.#home);
      await sleep(pauseMs - sinceMs);
    }
    await this.mirror();
  });
}
