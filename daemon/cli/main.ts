#!/usr/bin/env node
// The command line. A command's module is loaded only when it runs, so that help needs no native module.
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { type Home, homeAt } from '../../runtime/home/home.js';
import { MODES } from '../../runtime/step.js';
import { LOG_LIMITS } from '../logs/limits.js';
import { CommandError, figure, warn } from './terminal.js';

const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };

const program = new Command('wellworn')
  .description('A tracing JIT for LLM agents. It answers the model calls that have stopped being decisions.')
  .version(version)
  .option('--home <folder>', 'the home to use (default: $WELLWORN_HOME, else .wellworn)')
  .configureHelp({ showGlobalOptions: true })
  .addHelpText('after', '\nExample:\n  wellworn demo')
  .showHelpAfterError('Run `wellworn --help` to see the commands.');

const givenHome = () => program.opts<{ home?: string }>().home;

function home(): Home {
  const found = homeAt(givenHome());
  if (statSync(found.root, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new CommandError(`The home ${found.root} is not a folder.`, ['Name a folder with --home.']);
  return found;
}

function define(parent: Command, usage: string, description: string, example: string): Command {
  const command = parent
    .command(usage)
    .description(description)
    .addHelpText('after', `\nExample:\n  wellworn ${example}`);
  const path = parent === program ? command.name() : `${parent.name()} ${command.name()}`;
  return command.showHelpAfterError(`Run \`wellworn ${path} --help\` for an example.`);
}

const defineReport: typeof define = (...args) => define(...args).option('--json', 'print JSON');

defineReport(program, 'demo', 'watch a small agent warm up, be served, deopt, drift and recover', 'demo --home ./demo')
  .addHelpText('after', '\nIt needs no key, and uses a temporary home unless --home names a new or empty folder.')
  .action(async (options) => (await import('./demo.js')).demo(givenHome() && home().root, options));

defineReport(program, 'stats', 'count the calls saved, and why the others went to the model', 'stats --json').action(
  async (options) => (await import('./stats.js')).stats(home(), options),
);

defineReport(program, 'chains', 'list the chains and their states', 'chains').action(async (options) =>
  (await import('./chains.js')).chains(home(), options),
);

defineReport(program, 'show <chain>', 'print a chain as a program, given its id or the start of it', 'show 3fa9')
  .option('--all', 'leave out no step, guard or label')
  .action(async (chain, options) => (await import('./show.js')).show(home(), chain, options));

defineReport(program, 'allow <tool>', 'let chains serve calls to a tool that writes', 'allow open_valve').action(
  async (tool, options) => (await import('./allow.js')).allow(home(), tool, options),
);

const withShimOptions = (command: Command): Command =>
  command
    .option('--agent <name>', "the agent's name (default: recognised by its prompt and tools)")
    .option('--scope <name>', 'whose traffic it is (default: a hash of the credential)')
    .addOption(new Option('--mode <mode>', 'whether to learn and serve (default: auto)').choices(MODES));

withShimOptions(
  define(
    program,
    'run <command...>',
    'run a Node.js agent with the shim, and no change to its code',
    'run -- node agent.js',
  ),
).action(async (command, options) => (await import('./run.js')).run(home(), command, options));

withShimOptions(
  defineReport(
    program,
    'proxy',
    'put the shim behind a base URL, for any language',
    'proxy --upstream https://api.openai.com/v1',
  )
    .requiredOption('--upstream <url>', "the provider's base URL; nothing is sent anywhere else")
    .option('--port <number>', 'the port to listen on, or 0 for any', '8787')
    .option('--host <address>', 'the address to listen on', '127.0.0.1'),
).action(async (options) => (await import('./proxy.js')).proxy(home(), options));

const { mebibytes, lines, spans, steps } = LOG_LIMITS;
const LOG_HELP = `
A file is JSON or JSON Lines in UTF-8, gzipped if its name ends in .gz. It holds
  - a conversation a line, in the format of OpenAI Chat Completions, the oldest first:
    {"messages": [...], "tools": [...], "model": "...", "agent": "..."}
    Only "messages" is required;
  - or spans of OpenTelemetry GenAI or OpenInference, as OTLP JSON or as a list;
  - or a Langfuse export.
Its limits are ${mebibytes} MiB of text, ${figure(lines)} lines, ${figure(spans)} spans and ${figure(steps)} steps.
`;

defineReport(
  program,
  'import <file...>',
  'learn from logs or traces, so that an agent is served sooner',
  'import traces.json --agent support --scope production',
)
  .option('--agent <name>', "the agent's name, as its shim has it (default: the log's, else recognised by its prompt)")
  .option('--scope <name>', "the scope, as the agent's shim has it", 'imported')
  .addHelpText('after', `${LOG_HELP}The steps help only a shim with the same scope. Importing twice adds nothing.`)
  .action(async (files, options) => (await import('./import.js')).importFiles(home(), files, options));

defineReport(program, 'eval <file>', 'replay a log of runs, to see what would be saved', 'eval runs.jsonl.gz')
  .option('--config <file>', "the config to try (default: the home's config.json)")
  .option('--allow-writes', 'as if the config had "serveWrites": true')
  .option('--no-embeddings', 'as if the config had "embeddings": false')
  .addHelpText('after', `${LOG_HELP}No model is called, and the home is not changed.`)
  .action(async (file, options) => (await import('./eval.js')).evaluate(home(), file, options));

const daemon = define(program, 'daemon', 'control the process that learns, one for each home', 'daemon status');

defineReport(daemon, 'start', 'start it in the background, and wait until it answers', 'daemon start').action(
  async (options) => (await import('./daemon.js')).start(home(), options),
);

defineReport(daemon, 'stop', 'stop it, and wait until it has ended', 'daemon stop').action(async (options) =>
  (await import('./daemon.js')).stop(home(), options),
);

defineReport(daemon, 'status', 'say whether it runs, and has its embedding model', 'daemon status --json').action(
  async (options) => (await import('./daemon.js')).status(home(), options),
);

define(daemon, 'run', 'run it in the foreground until SIGTERM or Ctrl-C', 'daemon run --home /var/lib/wellworn')
  .option('--exit-when-idle', 'end after an hour without traffic')
  .action(async (options) => (await import('./daemon.js')).run(home(), options));

// A reader such as `head` may leave early. The command still has to finish, and clean up.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

try {
  await program.parseAsync();
} catch (error) {
  warn(`error: ${(error as Error).message}`);
  if (error instanceof CommandError) warn(...error.advice);
  process.exitCode = error instanceof CommandError ? error.exitCode : 1;
}
