// `wellworn deny [TOOL]`

import type { Command } from 'commander';
import { addReport } from '../invocation/define.js';
import type { Invocation } from '../invocation/invocation.js';
import { setAllowed } from '../steering/permission.js';

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'deny [tool]',
    description: 'leave the calls to a tool, or all steps of an agent, to the model',
    example: 'deny open_valve --agent greenhouse',
  })
    .option('--agent <name>', 'only for this agent; with no tool, the agent itself')
    .action((tool, options) => setAllowed(cli, 'deny', tool, options));
}
