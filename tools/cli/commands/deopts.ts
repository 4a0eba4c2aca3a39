// `wellworn deopts`

import type { Command } from 'commander';
import { readEntries } from '../../../daemon/store/reports/entries.js';
import { readTallies, total } from '../../../daemon/store/tallies.js';
import { stepsBy } from '../../ledger/steps-by.js';
import { describeReasons } from '../../ledger/wording.js';
import { paragraphs } from '../../text/layout.js';
import type { LedgerOptions } from '../access/ledger.js';
import { describeEntry, explainHint, withLedgerFlags } from '../access/ledger.js';
import { readStore } from '../access/store.js';
import { addQuery } from '../invocation/define.js';
import type { Invocation } from '../invocation/invocation.js';
import { roundedSelectionOf } from '../invocation/selection.js';

async function deopts(cli: Invocation, options: LedgerOptions): Promise<void> {
  const selection = roundedSelectionOf(options, cli.now());
  const stored = await readStore(cli, async (store) => ({
    tallies: await readTallies(store, selection),
    entries: await readEntries(store, { ...options, ...selection, deopts: true }),
  }));
  const { tallies = [], entries = [] } = stored ?? {};
  const live = tallies.filter(
    ({ outcome, chain }) => outcome === 'live' && (chain ?? '').startsWith(options.chain ?? ''),
  );
  const chosen = live.filter(({ deopt, reason }) => deopt && reason === (options.reason ?? reason));
  const reasons = stepsBy(chosen, ({ reason }) => reason);
  cli.report({ live: total(live).steps, reasons, deopts: entries }, options, (found) =>
    chosen.length
      ? paragraphs(
          describeReasons('Deopts', reasons, found.live),
          entries.map(describeEntry),
          explainHint(cli, entries),
        )
      : [`No deopts. Run ${cli.suggest('stats')} to see why other steps went to the model.`],
  );
}

export function define(program: Command, cli: Invocation): void {
  const command = addQuery(program, {
    usage: 'deopts',
    description: 'list the steps at which a promoted chain stepped aside',
    example: 'deopts --since 1h',
  });
  withLedgerFlags(command, 20).action((options) => deopts(cli, options));
}
