// Makes an operator's change to one chain, and reports it.

import type { ChainSummary } from '../../../daemon/store/reports/chains.js';
import { listChains } from '../../../daemon/store/reports/chains.js';
import type { Store } from '../../../daemon/store/store.js';
import { shortId } from '../../text/names.js';
import { findChain, noChains, stateOf } from '../access/chains.js';
import { changeStore } from '../access/store.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';

export interface ChainChange {
  command: string;
  /** The command that undoes it, if that is worth saying. */
  undo?: string;
  /** Gives what it did, in words, or nothing if there was nothing to do. */
  apply(store: Store, chain: ChainSummary): Promise<string | undefined>;
}

export async function changeChain(
  cli: Invocation,
  prefix: string,
  options: ReportOptions,
  { command, undo, apply }: ChainChange,
): Promise<void> {
  const done = await changeStore(cli, async (store) => {
    const chain = findChain(cli, await listChains(store, []), prefix, command);
    const detail = await apply(store, chain);

    return { detail, chain: findChain(cli, await listChains(store), chain.id, command) };
  });
  if (!done) throw noChains(cli);
  const { chain, detail } = done;
  cli.report({ ...chain, changed: detail !== undefined }, options, () => [
    `Chain ${shortId(chain.id)}: ${detail ?? 'nothing to change'}. It is ${stateOf(chain)}.`,
    ...(undo ? [`Run ${cli.suggest(undo, shortId(chain.id))} to undo it.`] : []),
  ]);
}
