// `wellworn unpin CHAIN`

import type { Command } from 'commander';
import { unpin } from '../../../daemon/steer.js';
import { addReport } from '../invocation/define.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';
import { changeChain } from '../steering/chain.js';

function unpinChain(cli: Invocation, prefix: string, options: ReportOptions): Promise<void> {
  return changeChain(cli, prefix, options, {
    command: 'unpin',
    async apply(store, { id, pinned }) {
      if (!pinned) return undefined;
      await unpin(store, id);
      return 'the compiler may replace its program again';
    },
  });
}

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'unpin <chain>',
    description: "let the compiler replace a chain's program again",
    example: 'unpin 3fa9',
  }).action((chain, options) => unpinChain(cli, chain, options));
}
