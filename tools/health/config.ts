// Reads a home's config for commands that have to work even if it is invalid.

import type { Config } from '../../runtime/core/config.js';
import type { Home } from '../../runtime/shim/home.js';
import { configInForce } from '../../runtime/shim/permissions.js';

/** The defaults stand in for a config that is invalid. */
export function configOf(home: Home): { config: Config; configProblem: string | null } {
  try {
    return { config: configInForce(home), configProblem: null };
  } catch (error) {
    return { config: {}, configProblem: (error as Error).message };
  }
}
