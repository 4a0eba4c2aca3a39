// What code that decides anything is given from outside, so that a test or a simulation can repeat it exactly.
import type { Settings } from './settings.js';

export interface Environment {
  /** The time, in milliseconds since 1970. */
  now(): number;
  /** A number from 0 up to, but without, 1. */
  random(): number;
  settings: Settings;
}
