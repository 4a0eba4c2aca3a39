// `wellworn resume`

import type { Command } from 'commander';
import { addReport } from '../invocation/define.js';
import type { Invocation } from '../invocation/invocation.js';
import { setPanic } from '../steering/panic.js';

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'resume',
    description: 'undo a panic',
    example: 'resume',
  }).action((options) => setPanic(cli, false, options));
}
