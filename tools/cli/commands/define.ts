// What all commands share. A command's module is loaded only when it runs, so that help needs no native module.
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError } from 'commander';
import { type Home, homeAt } from '../../../runtime/shim/home.js';
import { CommandError } from '../terminal.js';

const { version } = createRequire(import.meta.url)('../../../../package.json') as { version: string };

export const program = new Command('wellworn')
  .description('A tracing JIT for LLM agents. It answers the model calls that have stopped being decisions.')
  .version(version)
  .option('--home <folder>', 'the home to use (default: $WELLWORN_HOME, else .wellworn)')
  .configureHelp({ showGlobalOptions: true })
  .addHelpText('after', '\nExample:\n  wellworn demo')
  .showHelpAfterError('Run `wellworn --help` to see the commands.');

export const givenHome = (): string | undefined => program.opts<{ home?: string }>().home;

export function home(): Home {
  const found = homeAt(givenHome());
  if (statSync(found.root, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new CommandError(`The home ${found.root} is not a folder.`, ['Name a folder with --home.']);
  return found;
}

export function define(parent: Command, usage: string, description: string, example: string): Command {
  const command = parent
    .command(usage)
    .description(description)
    .addHelpText('after', `\nExample:\n  wellworn ${example}`);
  const path = parent === program ? command.name() : `${parent.name()} ${command.name()}`;
  return command.showHelpAfterError(`Run \`wellworn ${path} --help\` for an example.`);
}

export const defineReport: typeof define = (...args) => define(...args).option('--json', 'print JSON');

/** A report on the steps of an agent, a scope and a period. */
export const defineQuery: typeof define = (...args) =>
  defineReport(...args)
    .option('--agent <name>', 'only this agent')
    .option('--scope <name>', 'only this scope')
    .option('--since <time>', 'from so long ago (30m, 24h, 7d), or from a date or time in UTC')
    .option('--until <time>', 'up to then');

export function wholeNumber(given: string): number {
  if (!/^[1-9]\d{0,8}$/.test(given)) throw new InvalidArgumentError('It must be a whole number from 1 on.');
  return Number(given);
}

export function share(given: string): number {
  const number = given.endsWith('%') ? Number(given.slice(0, -1)) / 100 : Number(given);
  if (!/\d/.test(given) || !(number >= 0 && number <= 1))
    throw new InvalidArgumentError('It must be a share from 0 to 1, such as 0.9 or 90%.');
  return number;
}
