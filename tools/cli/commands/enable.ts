// `wellworn enable CHAIN`

import type { Command } from 'commander';
import { addReport } from '../invocation/define.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';
import { changeChain } from '../steering/chain.js';

function enableChain(cli: Invocation, prefix: string, options: ReportOptions): Promise<void> {
  return changeChain(cli, prefix, options, {
    command: 'enable',
    async apply(store, { id, disabled }) {
      if (!disabled) return undefined;
      await store.updateTable('chains').set({ disabled: 0 }).where('id', '=', id).execute();
      return 'its promoted steps are served';
    },
  });
}

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'enable <chain>',
    description: 'let a disabled chain serve again',
    example: 'enable 3fa9',
  }).action((chain, options) => enableChain(cli, chain, options));
}
