// `wellworn unpin CHAIN`

import type { Command } from 'commander';
import { unpinChain } from '../../../daemon/steer.js';
import { addReport } from '../invocation/define.js';
import type { Invocation } from '../invocation/invocation.js';
import { changeChain } from '../steering/chain.js';

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'unpin <chain>',
    description: "let the compiler replace a chain's program again",
    example: 'unpin 3fa9',
  }).action((prefix, options) =>
    changeChain(cli, prefix, options, { command: 'unpin', apply: (store, { id }) => unpinChain(store, id, cli.actor) }),
  );
}
