// `wellworn demo`
import { existsSync, readdirSync } from 'node:fs';
import { homeAt } from '../../runtime/shim/home.js';
import { DEMO_CONFIG, tour } from '../demo/tour.js';
import { inScratchHome } from './scratch.js';
import { stats } from './stats.js';
import { CommandError, commandFor, print, type ReportOptions, warn } from './terminal.js';

export async function demo(folder: string | undefined, options: ReportOptions): Promise<void> {
  if (folder && existsSync(folder) && readdirSync(folder).length) {
    throw new CommandError(`${folder} is not empty, and the demo would mix its steps into it.`, [
      'Name a new folder, or run `wellworn demo` without --home.',
    ]);
  }
  const say = options.json ? warn : print;
  try {
    await inScratchHome({ command: 'demo', config: DEMO_CONFIG, folder, say }, async (home, signal) => {
      await tour(home, say, signal);
      say('', '$ wellworn stats');
      await stats(home, options);
      const keep = folder ? '' : '`wellworn demo --home ./demo` and then ';
      const chains = folder ? commandFor(home, 'chains') : '`wellworn chains --home ./demo`';
      say('', `To see what was compiled, run ${keep}${chains}.`);
    });
  } catch (error) {
    if (error instanceof CommandError) throw error;
    const advice = folder
      ? `See ${homeAt(folder).log}.`
      : "Run `wellworn demo --home ./demo` to keep the daemon's log.";
    throw new CommandError((error as Error).message, [advice]);
  }
}
