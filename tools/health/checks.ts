// The checks of `wellworn doctor`, beyond the findings that `stats` gives too.

import { describePromise } from '../ledger/wording.js';
import { count, figure } from '../text/numbers.js';
import { describeEmbedder } from './embedder.js';
import type { Finding, Suggest } from './findings.js';
import type { Stats } from './health.js';

/** Each check, with what to say if it finds nothing. */
function allWell(stats: Stats): Record<string, string> {
  const { steps, embedder, chains, fleet } = stats;
  return {
    config: 'It is valid.',
    store: 'Nothing is wrong with it.',
    daemon: fleet ? `The fleet has ${count(fleet.hosts.filter(({ up }) => up).length, 'daemon')}.` : 'It runs.',
    embedder: embedder ? describeEmbedder(embedder).join(' ') : 'The daemon loads the model when it starts.',
    traffic: `${count(steps, 'step')} in the last day of traffic.`,
    endpoints: 'No model call went by unrecognised.',
    requests: 'None was declined or unreadable.',
    panic: 'It is off.',
    chains: `${chains.filter(({ state }) => state === 'promoted').length} of ${chains.length} are promoted.`,
    promise: describePromise(stats),
    writes: 'None waits to be allowed.',
  };
}

/** Finds what keeps chains from serving while steps do arrive. */
export function servingWarnings(
  { steps, chains, deopts, otherLive }: Stats,
  suggest: Suggest,
  hotCount: number,
): Finding[] {
  const findings: Finding[] = [];
  const warn = (check: string, message: string): void => void findings.push({ check, status: 'warning', message });
  const run = (...words: string[]): string => `Run ${suggest(...words)}.`;
  const held = (reason: string): string =>
    `${figure(deopts[reason] ?? otherLive[reason] ?? 0)} of ${count(steps, 'step')}`;

  if (otherLive.unreadable)
    warn('requests', `${held('unreadable')} could not be read. ${run('log', '--reason', 'unreadable')}`);
  if (otherLive['internal-error'])
    warn('requests', `${held('internal-error')} met an error in Wellworn. See the agent's warnings.`);
  if (otherLive['shadow-mode'])
    warn('mode', `${held('shadow-mode')} would have been served, but the shim's mode is shadow.`);
  if (deopts.denied) warn('mode', `${held('denied')} were of an agent that is denied. ${run('tools')}`);
  if (deopts['bad-chain'])
    warn(
      'chains',
      `${held('bad-chain')} found a chain file missing or corrupt. ${run('log', '--reason', 'bad-chain')}`,
    );
  if (steps && !chains.length) warn('chains', `None is compiled yet: a path takes ${hotCount} runs. ${run('hot')}`);
  if (chains.length && chains.every(({ state }) => state !== 'promoted'))
    warn('chains', `None is promoted yet. ${run('hot')}`);
  for (const { id, disabled } of chains) if (disabled) warn('chains', `${id} is disabled. ${run('enable', id)}`);
  return findings;
}

/** Puts findings in the order of their checks, and adds one that says all is well for each check that has none. */
export function completeChecks(findings: Finding[], stats: Stats): Finding[] {
  const well = allWell(stats);
  const checks = new Set([...Object.keys(well), ...findings.map(({ check }) => check)]);
  return [...checks].flatMap((check): Finding[] => {
    const found = findings.filter((finding) => finding.check === check);
    return found.length ? found : [{ check, status: 'ok', message: well[check] ?? '' }];
  });
}
