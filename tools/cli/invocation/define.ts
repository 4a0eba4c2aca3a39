// The kinds of command, each with the flags and the help that all of its kind have.

import { type Command, Option } from 'commander';
import { MODES } from '../../../runtime/core/guard/guarded-step.js';

export interface Help {
  usage: string;
  description: string;
  /** The words after `wellworn`. */
  example: string;
}

export function addCommand(parent: Command, { usage, description, example }: Help): Command {
  const command = parent
    .command(usage)
    .description(description)
    .addHelpText('after', `\nExample:\n  wellworn ${example}`);
  const path = parent.parent ? `${parent.name()} ${command.name()}` : command.name();
  return command.showHelpAfterError(`Run \`wellworn ${path} --help\` for an example.`);
}

/** Adds a command that can print its result as JSON. */
export function addReport(parent: Command, help: Help): Command {
  return addCommand(parent, help).option('--json', 'print JSON');
}

/** Adds a report on the steps of an agent, a scope and a period. */
export function addQuery(parent: Command, help: Help): Command {
  return addReport(parent, help)
    .option('--agent <name>', 'only this agent')
    .option('--scope <name>', 'only this scope')
    .option('--since <time>', 'from so long ago (30m, 24h, 7d), or from a date or time in UTC')
    .option('--until <time>', 'up to then');
}

/** Adds the flags of a command that makes a shim. */
export function withShimFlags(command: Command): Command {
  return command
    .option('--agent <name>', "the agent's name (default: recognised by its prompt and tools)")
    .option('--scope <name>', 'whose traffic it is (default: a hash of the credential)')
    .addOption(new Option('--mode <mode>', 'whether to learn and serve (default: auto)').choices(MODES));
}
