// `wellworn enable CHAIN`

import type { Command } from 'commander';
import { enableChain } from '../../../daemon/steer.js';
import { addReport } from '../invocation/define.js';
import type { Invocation } from '../invocation/invocation.js';
import { changeChain } from '../steering/chain.js';

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'enable <chain>',
    description: 'let a disabled chain serve again',
    example: 'enable 3fa9',
  }).action((prefix, options) =>
    changeChain(cli, prefix, options, {
      command: 'enable',
      apply: (store, { id }) => enableChain(store, id, cli.actor),
    }),
  );
}
