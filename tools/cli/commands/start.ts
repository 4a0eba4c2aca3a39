// The commands that put Wellworn to work.
import { type Command, Option } from 'commander';
import { MODES } from '../../../runtime/core/messages/message.js';
import { LOG_LIMITS } from '../../logs/limits.js';
import { figure } from '../../wording.js';
import { define, defineReport, givenHome, home, program } from './define.js';

const withShimOptions = (command: Command): Command =>
  command
    .option('--agent <name>', "the agent's name (default: recognised by its prompt and tools)")
    .option('--scope <name>', 'whose traffic it is (default: a hash of the credential)')
    .addOption(new Option('--mode <mode>', 'whether to learn and serve (default: auto)').choices(MODES));

const { mebibytes, lines, spans, steps } = LOG_LIMITS;
export const LOG_HELP = `
A file is JSON or JSON Lines in UTF-8, gzipped if its name ends in .gz. It holds
  - a conversation a line, in the format of OpenAI Chat Completions, the oldest first:
    {"messages": [...], "tools": [...], "model": "...", "agent": "..."}
    Only "messages" is required;
  - or spans of OpenTelemetry GenAI or OpenInference, as OTLP JSON or as a list;
  - or a Langfuse export.
Its limits are ${mebibytes} MiB of text, ${figure(lines)} lines, ${figure(spans)} spans and ${figure(steps)} steps.
`;

export function defineStarting(): void {
  program.commandsGroup('Put it to work:');

  defineReport(
    program,
    'demo',
    'watch a small agent warm up, be served, deopt, drift and recover',
    'demo --home ./demo',
  )
    .addHelpText('after', '\nIt needs no key, and uses a temporary home unless --home names a new or empty folder.')
    .action(async (options) => (await import('../demo.js')).demo(givenHome() && home().root, options));

  withShimOptions(
    define(
      program,
      'run <command...>',
      'run a Node.js agent with the shim, and no change to its code',
      'run -- node agent.js',
    ),
  ).action(async (command, options) => (await import('../run.js')).run(home(), command, options));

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
  ).action(async (options) => (await import('../proxy.js')).proxy(home(), options));

  defineReport(
    program,
    'import <file...>',
    'learn from logs or traces, so that an agent is served sooner',
    'import traces.json --agent support --scope production',
  )
    .option(
      '--agent <name>',
      "the agent's name, as its shim has it (default: the log's, else recognised by its prompt)",
    )
    .option('--scope <name>', "the scope, as the agent's shim has it", 'imported')
    .addHelpText('after', `${LOG_HELP}The steps help only a shim with the same scope. Importing twice adds nothing.`)
    .action(async (files, options) => (await import('../import.js')).importFiles(home(), files, options));

  defineReport(program, 'eval <file>', 'replay a log of runs, to see what would be saved', 'eval runs.jsonl.gz')
    .option('--config <file>', "the config to try (default: the home's config.json)")
    .option('--allow-writes', 'as if the config had "serveWrites": true')
    .option('--no-embeddings', 'as if the config had "embeddings": false')
    .addHelpText('after', `${LOG_HELP}No model is called, and the home is not changed.`)
    .action(async (file, options) => (await import('../eval.js')).evaluate(home(), file, options));

  const daemon = define(program, 'daemon', 'control the process that learns, one for each home', 'daemon status');

  defineReport(daemon, 'start', 'start it in the background, and wait until it answers', 'daemon start').action(
    async (options) => (await import('../daemon.js')).start(home(), options),
  );

  defineReport(daemon, 'stop', 'stop it, and wait until it has ended', 'daemon stop').action(async (options) =>
    (await import('../daemon.js')).stop(home(), options),
  );

  defineReport(daemon, 'status', 'say whether it runs, and has its embedding model', 'daemon status --json').action(
    async (options) => (await import('../daemon.js')).status(home(), options),
  );

  define(daemon, 'run', 'run it in the foreground until SIGTERM or Ctrl-C', 'daemon run --home /var/lib/wellworn')
    .option('--exit-when-idle', 'end after an hour without traffic')
    .action(async (options) => (await import('../daemon.js')).run(home(), options));
}
