// The commands that turn runs into tests, and chains into files and code.
import { Option } from 'commander';
import { defineQuery, defineReport, home, program, share } from './define.js';
import { LOG_HELP } from './start.js';

export function defineReviewing(): void {
  program.commandsGroup('Make tests and code of it:');

  defineReport(
    program,
    'record <run>',
    "save a run as a file to replay, given its name or any of its steps' ids",
    'record ticket-4711 --test',
  )
    .option('--out <file>', 'where to write it (default: recordings/RUN.json)')
    .option('--test', 'write a regression test beside it')
    .option('--entry <module>', 'let that test also replay the run through the default export of this module')
    .option('--scope <name>', 'its scope, if several have a run of that name')
    .option('--force', 'replace files that exist')
    .action(async (run, options) => (await import('../record.js')).record(home(), run, options));

  defineQuery(
    program,
    'agreement [file]',
    'measure how far repeated runs of a task agree, in a log or the store',
    'agreement runs.jsonl --min-tool 0.9',
  )
    .option('--min-answer <share>', 'fail if last replies agree less', share)
    .option('--min-tool <share>', 'fail if calls and arguments agree less', share)
    .option('--min-trajectory <share>', 'fail if sequences of tools agree less', share)
    .addOption(new Option('--gate <figure>', 'what the thresholds are for').choices(['mean', 'worst']).default('mean'))
    .addOption(
      new Option('--replies <check>', 'how replies are compared').choices(['meaning', 'exact']).default('meaning'),
    )
    .addHelpText(
      'after',
      `${LOG_HELP}Runs are of one task if they have the same "task", or else open alike.\nThe exit code is 2 below a threshold.`,
    )
    .action(async (file, options) => (await import('../agreement.js')).agreement(home(), file, options));

  defineReport(
    program,
    'export [folder]',
    'write chains as files to review and serve frozen, or as TypeScript',
    'export paths --to typescript',
  )
    .addOption(new Option('--to <form>', 'what to write').choices(['json', 'typescript']).default('json'))
    .option('--agent <name>', 'only this agent')
    .option('--scope <name>', 'only this scope')
    .option('--chain <id>', 'only the version that this chain belongs to')
    .option('--force', 'replace files that were edited')
    .action(async (folder, options) => (await import('../export.js')).exportChains(home(), folder, options));

  defineReport(
    program,
    'lint [path...]',
    "check chain files, an export, or else the home's chains",
    'lint wellworn-chains',
  )
    .option('--strict', 'fail on warnings too')
    .action(async (paths, options) => (await import('../lint.js')).lint(home(), paths, options));

  defineReport(
    program,
    'simulate <chain...>',
    'run chains, revisions (ID@N) or files over stored runs, and rank them',
    'simulate 3fa9 edited.json --errors',
  )
    .option('--errors [share]', 'also fail the last tool call, in this share of the cases (default: all)', share)
    .action(async (chains, options) => (await import('../simulate.js')).simulate(home(), chains, options));

  defineReport(program, 'load <path...>', 'put edited chain files in force, in shadow', 'load wellworn-chains').action(
    async (paths, options) => (await import('../lint.js')).load(home(), paths, options),
  );
}
