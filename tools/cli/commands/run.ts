// `wellworn run`

import type { spawn as nodeSpawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { constants } from 'node:os';
import type { Command } from 'commander';
import type { CallOptions } from '../../../runtime/shim/request.js';
import { addCommand, withShimFlags } from '../invocation/define.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation } from '../invocation/invocation.js';

const REGISTER = new URL('../../../runtime/bundled/register.js', import.meta.url);

async function run(cli: Invocation, [command = '', ...args]: string[], options: CallOptions): Promise<void> {
  const { env, cwd } = cli.io;
  // On Windows, `npm` and its like are batch files, which Node.js's own `spawn` does not start.
  const spawn: typeof nodeSpawn = createRequire(import.meta.url)('cross-spawn');
  const child = spawn(command, args, {
    stdio: 'inherit',
    cwd,
    env: {
      ...env,
      // A file URL has no space or quote that would need escaping here.
      NODE_OPTIONS: `--import=${REGISTER.href} ${env.NODE_OPTIONS ?? ''}`.trimEnd(),
      WELLWORN_HOME: cli.home.root,
      WELLWORN_AGENT: options.agent ?? env.WELLWORN_AGENT,
      WELLWORN_SCOPE: options.scope ?? env.WELLWORN_SCOPE,
      WELLWORN_MODE: options.mode ?? env.WELLWORN_MODE,
    },
  });
  cli.onSignals(['SIGINT', 'SIGTERM', 'SIGHUP'], (name) => {
    // A terminal sends Ctrl-C to the command as well, and a second one often means "do not clean up".
    if (name !== 'SIGINT' || !cli.io.process?.stdin.isTTY) child.kill(name);
  });
  const [code, signal] = await once(child, 'exit').catch((error: NodeJS.ErrnoException) => {
    const advice = 'Name a program, as in `wellworn run -- node agent.js`.';
    throw new CommandError(`Cannot run ${command}: ${error.code}.`, [advice], error.code === 'ENOENT' ? 127 : 126);
  });
  cli.exitCode = code ?? 128 + constants.signals[signal as NodeJS.Signals];
}

export function define(program: Command, cli: Invocation): void {
  const command = addCommand(program, {
    usage: 'run <command...>',
    description: 'run a Node.js agent with the shim, and no change to its code',
    example: 'run -- node agent.js',
  });
  withShimFlags(command).action((words, options) => run(cli, words, options));
}
