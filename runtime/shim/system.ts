// The environment in which Wellworn runs outside tests and simulations.
import type { Environment } from '../core/environment.js';
import { SETTINGS } from '../core/settings.js';

export const SYSTEM: Environment = { now: () => Date.now(), random: () => Math.random(), settings: SETTINGS };
