// The commands that show what happened.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { REASONS } from '../../../runtime/core/guard/table.js';
import { defineQuery, defineReport, home, program, wholeNumber } from './define.js';

function knownReason(given: string): string {
  if (Object.hasOwn(REASONS, given)) return given;
  throw new InvalidArgumentError(`The reasons are ${Object.keys(REASONS).join(', ')}.`);
}

const ofLedger = (command: Command, limit: number): Command =>
  command
    .option('--chain <id>', 'only this chain')
    .option('--reason <reason>', 'only steps that went to the model for this reason', knownReason)
    .option('--limit <number>', 'how many of the newest to list', wholeNumber, limit);

export function defineSeeing(): void {
  program.commandsGroup('See what it did:');

  defineQuery(program, 'stats', 'count what was saved, and why other calls went to the model', 'stats --since 24h')
    .option('--watch', 'print it again every two seconds')
    .action(async (options) => (await import('../stats.js')).stats(home(), options));

  defineQuery(program, 'hot', 'list the dearest paths that are not served, and what each lacks', 'hot --since 7d')
    .option('--limit <number>', 'how many to list', wholeNumber, 10)
    .action(async (options) => (await import('../hot.js')).hot(home(), options));

  defineReport(program, 'chains', 'list the chains and their states', 'chains').action(async (options) =>
    (await import('../chains.js')).chains(home(), options),
  );

  defineReport(program, 'show <chain>', 'print a chain as a program, given its id or the start of it', 'show 3fa9')
    .option('--all', 'leave out no step, guard, label or revision')
    .option('--mermaid', 'print it as a Mermaid flowchart')
    .action(async (chain, options) => (await import('../show.js')).show(home(), chain, options));

  ofLedger(
    defineQuery(program, 'deopts', 'list the steps at which a promoted chain stepped aside', 'deopts --since 1h'),
    20,
  ).action(async (options) => (await import('../log.js')).deopts(home(), options));

  ofLedger(defineQuery(program, 'log', "list steps, promotions, demotions and operators' actions", 'log --follow'), 50)
    .option('--run <name>', 'only this run')
    .addOption(new Option('--outcome <outcome>', 'only such steps').choices(['served', 'audited', 'live', 'imported']))
    .addOption(new Option('--events', 'leave out the steps').conflicts(['run', 'outcome', 'reason']))
    .option('-f, --follow', 'go on as entries come')
    .action(async (options) => (await import('../log.js')).log(home(), options));

  defineReport(
    program,
    'explain <step>',
    'say why one step was served or not, given a response, call or step id',
    'explain chatcmpl-8f3a',
  ).action(async (step, options) => (await import('../explain.js')).explain(home(), step, options));

  defineReport(program, 'tools', "list each tool's effect and policy", 'tools --agent support')
    .option('--agent <name>', 'only this agent')
    .action(async (options) => (await import('../tools.js')).tools(home(), options));

  defineReport(program, 'doctor', 'find out why nothing is served', 'doctor').action(async (options) =>
    (await import('../doctor.js')).doctor(home(), options),
  );

  defineQuery(
    program,
    'report [file]',
    'write it all to one HTML page (default: wellworn-report.html)',
    'report week.html --since 7d',
  ).action(async (file, options) => (await import('../report.js')).writeReport(home(), file, options));
}
