// The handle by which the rest of Wellworn names a store. It offers no queries: those are the functions of this folder.
import type { Environment } from '../../runtime/core/environment.js';

/** An open store, or one transaction in it. */
export interface Store {
  /** What it was opened with. All work on the store takes the time and the settings from here. */
  readonly environment: Environment;
  /** Closes its connections. */
  destroy(): Promise<void>;
}
