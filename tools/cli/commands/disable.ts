// `wellworn disable CHAIN`

import type { Command } from 'commander';
import { addReport } from '../invocation/define.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';
import { changeChain } from '../steering/chain.js';

function disableChain(cli: Invocation, prefix: string, options: ReportOptions): Promise<void> {
  return changeChain(cli, prefix, options, {
    command: 'disable',
    undo: 'enable',
    async apply(store, { id, disabled }) {
      if (disabled) return undefined;
      await store.updateTable('chains').set({ disabled: 1 }).where('id', '=', id).execute();
      return 'its steps go to the model';
    },
  });
}

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'disable <chain>',
    description: 'leave the steps of one chain to the model',
    example: 'disable 3fa9',
  }).action((chain, options) => disableChain(cli, chain, options));
}
