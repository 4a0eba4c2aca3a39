// `wellworn hot`

import { readTallies } from '../../daemon/store/tallies.js';
import type { Home } from '../../runtime/shim/home.js';
import { shortId } from '../ledger/chains.js';
import { type HotPath, hotPaths } from '../ledger/hot.js';
import { count, duration, figure, money } from '../wording.js';
import { configOf } from './health.js';
import { readStore } from './read-store.js';
import { rounded, type SelectOptions, selectionOf } from './selection.js';
import { commandFor, paragraphs, report } from './terminal.js';

function describe({ agent, chain, anchor, did, steps, live, tokens, ms, dollars, lacks }: HotPath): string[] {
  const costs = [dollars !== null && money(dollars), tokens !== null && count(tokens, 'token'), duration(ms)];
  return [
    `${anchor} → ${did}   (${agent}, chain ${shortId(chain ?? '')})`,
    `  ${figure(live)} of ${count(steps, 'step')} live: ${costs.filter(Boolean).join(', ')}`,
    ...lacks.map((lack) => `  lacks: ${lack}`),
  ];
}

export async function hot(home: Home, options: SelectOptions & { limit: number }): Promise<void> {
  const selection = rounded(selectionOf(options));
  const { config } = configOf(home);
  const paths =
    (await readStore(home, async (store) =>
      hotPaths(store, await readTallies(store, selection), config, options.limit),
    )) ?? [];
  report({ paths }, options, () =>
    paths.length
      ? paragraphs(...paths.map(describe))
      : [`No path waits to be served. Run ${commandFor(home, 'stats')} to see what is.`],
  );
}
