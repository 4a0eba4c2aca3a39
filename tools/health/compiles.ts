// Says that the daemon's compiles are behind, for `doctor` and `daemon status`.
import type { CompileStatus } from '../../daemon/compile/backlog.js';
import { count } from '../text/numbers.js';

/** Gives no line while the compiles keep up. */
export function describeBacklog(compiles: CompileStatus | undefined): string[] {
  if (!compiles?.behind) return [];
  const waited = count(Math.round(compiles.longestWaitMs / 1000), 'second');
  return [
    `Compiles are behind: ${count(compiles.due, 'version')} due, for up to ${waited}. The machine may be too busy.`,
  ];
}
