// The daemon shares its machine with the agent, so it collects garbage early.
import { setFlagsFromString } from 'node:v8';

/**
 * Left to itself, V8 lets the old generation grow to four times what is in use, and the young one to 128 MB. These flags
 * hold for all threads, but before Node.js 24 each new thread resets the second.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=25');
  setFlagsFromString('--semi-space-growth-factor=1');
}
