// `wellworn log`

import { type Command, Option } from 'commander';
import { lastSeq } from '../../../daemon/store/meta.js';
import { type Query, readEntries } from '../../../daemon/store/reports/entries.js';
import { paragraphs } from '../../text/layout.js';
import type { LedgerOptions } from '../access/ledger.js';
import { describeEntry, explainHint, withLedgerFlags } from '../access/ledger.js';
import { readStore } from '../access/store.js';
import { addQuery } from '../invocation/define.js';
import type { Invocation } from '../invocation/invocation.js';
import { selectionOf } from '../invocation/selection.js';

type LogOptions = LedgerOptions & Pick<Query, 'run' | 'outcome'> & { events?: boolean; follow?: boolean };

const FOLLOW_EVERY_MS = 500;
const FOLLOWED_AT_ONCE = 5000;

async function follow(cli: Invocation, query: Query, json: boolean | undefined): Promise<void> {
  let next = query;
  let behind: boolean;
  do {
    const { entries = [], last = 0 } =
      (await readStore(cli, async (store) => ({
        entries: await readEntries(store, next),
        last: await lastSeq(store),
      }))) ?? {};
    cli.print(...entries.map((entry) => (json ? JSON.stringify(entry) : describeEntry(entry))));
    behind = next.after !== undefined && entries.length === next.limit;
    next = { ...query, limit: FOLLOWED_AT_ONCE, after: behind ? entries.at(-1)?.seq : last };
  } while (await cli.pause(behind ? 0 : FOLLOW_EVERY_MS));
}

async function log(cli: Invocation, options: LogOptions): Promise<void> {
  const query = { ...options, ...selectionOf(options, cli.now()) };
  if (options.follow) return follow(cli, query, options.json);
  const entries = (await readStore(cli, (store) => readEntries(store, query))) ?? [];
  cli.report({ entries }, options, () =>
    entries.length
      ? paragraphs(entries.map(describeEntry), explainHint(cli, entries))
      : [`Nothing like that is in the ledger. Run ${cli.suggest('doctor')} if you expected something.`],
  );
}

export function define(program: Command, cli: Invocation): void {
  const command = addQuery(program, {
    usage: 'log',
    description: "list steps, promotions, demotions and operators' actions",
    example: 'log --follow',
  });
  withLedgerFlags(command, 50)
    .option('--run <name>', 'only this run')
    .addOption(new Option('--outcome <outcome>', 'only such steps').choices(['served', 'audited', 'live', 'imported']))
    .addOption(new Option('--events', 'leave out the steps').conflicts(['run', 'outcome', 'reason']))
    .option('-f, --follow', 'go on as entries come')
    .action((options) => log(cli, options));
}
