// `wellworn chains`, and how other commands find a chain.

import { SETTINGS } from '../../runtime/core/settings.js';
import type { Home } from '../../runtime/shim/home.js';
import { type ChainSummary, listChains, shortId } from '../ledger/chains.js';
import { readStore } from './read-store.js';
import { CommandError, commandFor, type ReportOptions, report, table } from './terminal.js';

export function stateOf({ state, disabled, pinned }: ChainSummary): string {
  return [state, disabled && 'disabled', pinned && 'pinned'].filter(Boolean).join(', ');
}

function chainTable(list: ChainSummary[]): string[] {
  const rows = list.map((chain) => [
    ...[shortId(chain.id), stateOf(chain), chain.served, chain.steps],
    ...[chain.agent, shortId(chain.version), chain.anchor],
  ]);
  return table([['CHAIN', 'STATE', 'SERVED', 'STEPS', 'AGENT', 'VERSION', 'ENTERED AT'], ...rows]);
}

export function noChains(home: Home): CommandError {
  return new CommandError(`No chains in ${home.root} yet.`, [`Run ${commandFor(home, 'stats')} to see why.`]);
}

export function findChain(home: Home, list: ChainSummary[], prefix: string, command: string): ChainSummary {
  const matches = list.filter(({ id }) => prefix && id.startsWith(prefix));
  const [chain] = matches;
  if (!chain) {
    throw new CommandError(`No chain's id starts with "${prefix}".`, [
      `Run ${commandFor(home, 'chains')} to list them.`,
    ]);
  }
  if (matches.length === 1) return chain;
  throw new CommandError(`The ids of ${matches.length} chains start with "${prefix}".`, [
    ...chainTable(matches),
    `Give more of the id, as in ${commandFor(home, command, chain.id)}.`,
  ]);
}

export async function chains(home: Home, options: ReportOptions): Promise<void> {
  const list = (await readStore(home, (store) => listChains(store))) ?? [];
  const [first] = list;
  report({ chains: list }, options, () =>
    first
      ? [...chainTable(list), '', `Run ${commandFor(home, 'show', shortId(first.id))} to read one.`]
      : [
          `No chains in ${home.root} yet. A path is compiled once the model has taken it ${SETTINGS.hotCount} times.`,
          `Run ${commandFor(home, 'stats')} to see whether steps arrive.`,
        ],
  );
}
