// `wellworn resume`

import type { Command } from 'commander';
import { addReport } from '../invocation/define.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';
import { setPanic } from '../steering/panic.js';

/** The store's code is loaded only here, so that nothing in it can stand in the way of undoing a panic. */
async function resumeAgent(cli: Invocation, agent: string, options: ReportOptions): Promise<void> {
  const { changeStore } = await import('../access/store.js');
  const { releaseAgent } = await import('../../../daemon/safety-net/holds.js');
  const changed = await changeStore(cli, (store) => releaseAgent(store, agent, cli.actor));
  if (changed === undefined) {
    throw new CommandError(`No agent is named ${agent}.`, [`Run ${cli.suggest('doctor')} to see which are held.`]);
  }
  cli.report({ home: cli.home.root, agent, changed }, options, () => [
    changed ? `${agent} is served again, until its provider gives a new cause to stop.` : `${agent} was not held.`,
  ]);
}

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'resume',
    description: 'undo a panic',
    example: 'resume',
  })
    .option('--agent <name>', 'instead, serve an agent again that the safety net has stopped')
    .action((options) =>
      options.agent === undefined ? setPanic(cli, false, options) : resumeAgent(cli, options.agent, options),
    );
}
