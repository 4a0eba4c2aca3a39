// `wellworn hot`

import type { Command } from 'commander';
import { offeredTools } from '../../../daemon/store/reports/versions.js';
import { readTallies } from '../../../daemon/store/tallies.js';
import { configOf } from '../../health/config.js';
import { askIfRead, unsureTools } from '../../health/unsure-tools.js';
import { type HotPath, hotPaths } from '../../ledger/hot.js';
import { paragraphs } from '../../text/layout.js';
import { shortId } from '../../text/names.js';
import { count, duration, figure, money } from '../../text/numbers.js';
import { readStore } from '../access/store.js';
import { addQuery } from '../invocation/define.js';
import type { Invocation } from '../invocation/invocation.js';
import type { SelectOptions } from '../invocation/selection.js';
import { roundedSelectionOf } from '../invocation/selection.js';
import { parseWholeNumber } from '../invocation/values.js';

function describe({ agent, chain, anchor, did, steps, live, tokens, ms, dollars, lacks }: HotPath): string[] {
  const costs = [dollars !== null && money(dollars), tokens !== null && count(tokens, 'token'), duration(ms)];
  return [
    `${anchor} → ${did}   (${agent}, chain ${shortId(chain ?? '')})`,
    `  ${figure(live)} of ${count(steps, 'step')} live: ${costs.filter(Boolean).join(', ')}`,
    ...lacks.map((lack) => `  lacks: ${lack}`),
  ];
}

async function hot(cli: Invocation, options: SelectOptions & { limit: number }): Promise<void> {
  const selection = roundedSelectionOf(options, cli.now());
  const { config } = configOf(cli.home);
  const stored = await readStore(cli, async (store) => ({
    paths: await hotPaths(store, await readTallies(store, selection), config, options.limit),
    offered: await offeredTools(store),
  }));
  const { paths = [], offered = new Map() } = stored ?? {};
  const unsure = unsureTools(
    config,
    offered,
    paths.map(({ agent, did }) => ({ agent, shape: did })),
  );
  cli.report({ paths, unsureTools: unsure }, options, () =>
    paths.length
      ? paragraphs(
          ...paths.map(describe),
          unsure.map((tool) => askIfRead(tool, cli.suggest)),
        )
      : [`No path waits to be served. Run ${cli.suggest('stats')} to see what is.`],
  );
}

export function define(program: Command, cli: Invocation): void {
  addQuery(program, {
    usage: 'hot',
    description: 'list the dearest paths that are not served, and what each lacks',
    example: 'hot --since 7d',
  })
    .option('--limit <number>', 'how many to list', parseWholeNumber, 10)
    .action((options) => hot(cli, options));
}
