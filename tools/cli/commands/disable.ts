// `wellworn disable CHAIN`

import type { Command } from 'commander';
import { disableChain } from '../../../daemon/steer.js';
import { addReport } from '../invocation/define.js';
import type { Invocation } from '../invocation/invocation.js';
import { changeChain } from '../steering/chain.js';

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'disable <chain>',
    description: 'leave the steps of one chain to the model',
    example: 'disable 3fa9',
  }).action((prefix, options) =>
    changeChain(cli, prefix, options, {
      command: 'disable',
      undo: 'enable',
      apply: (store, { id }) => disableChain(store, id, cli.actor),
    }),
  );
}
