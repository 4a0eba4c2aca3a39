// `wellworn run`
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Home } from '../../runtime/shim/home.js';
import type { CallOptions } from '../../runtime/shim/request.js';
import { CommandError } from './terminal.js';

const REGISTER = new URL('../../runtime/bundled/register.js', import.meta.url);

export async function run(home: Home, [command = '', ...args]: string[], options: CallOptions): Promise<void> {
  const { env } = process;
  const child = spawn(command, args, {
    stdio: 'inherit',
    env: {
      ...env,
      // A file URL has no space or quote that would need escaping here.
      NODE_OPTIONS: `--import=${REGISTER.href} ${env.NODE_OPTIONS ?? ''}`.trimEnd(),
      WELLWORN_HOME: home.root,
      WELLWORN_AGENT: options.agent ?? env.WELLWORN_AGENT,
      WELLWORN_SCOPE: options.scope ?? env.WELLWORN_SCOPE,
      WELLWORN_MODE: options.mode ?? env.WELLWORN_MODE,
    },
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    // A terminal sends Ctrl-C to the command as well, and a second one often means "do not clean up".
    process.on(signal, () => (signal === 'SIGINT' && process.stdin.isTTY) || child.kill(signal));
  }
  const [code, signal] = await once(child, 'exit').catch((error: NodeJS.ErrnoException) => {
    const advice = 'Name a program, as in `wellworn run -- node agent.js`.';
    throw new CommandError(`Cannot run ${command}: ${error.code}.`, [advice], error.code === 'ENOENT' ? 127 : 126);
  });
  process.exitCode = code ?? 128 + constants.signals[signal as NodeJS.Signals];
}
