// `wellworn panic`

import type { Command } from 'commander';
import { addReport } from '../invocation/define.js';
import type { Invocation } from '../invocation/invocation.js';
import { setPanic } from '../steering/panic.js';

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'panic',
    description: 'stop all serving, in every process, within a second',
    example: 'panic',
  }).action((options) => setPanic(cli, true, options));
}
