// `wellworn import FILE…`

import type { Command } from 'commander';
import { agentsOfSteps } from '../../../daemon/store/reports/steps.js';
import { liveAgents } from '../../../daemon/store/reports/versions.js';
import { configOf } from '../../health/config.js';
import { deliver } from '../../import/deliver.js';
import { reasonsToSkip } from '../../import/known.js';
import { recordsOf, type Target } from '../../import/records.js';
import { LOG_HELP } from '../../logs/help.js';
import { LogError } from '../../logs/lines.js';
import { readLog } from '../../logs/log.js';
import { describeSkips, Skips } from '../../logs/skips.js';
import { table } from '../../text/layout.js';
import { count } from '../../text/numbers.js';
import { statusOf } from '../access/daemon.js';
import { warnOfContinuations } from '../access/logs.js';
import { readStore } from '../access/store.js';
import { addReport } from '../invocation/define.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';

interface ImportReport extends Pick<Skips, 'skipped' | 'problems'> {
  home: string;
  scope: string;
  agents: string[];
  /** How many steps were added. */
  steps: number;
  daemonRunning: boolean;
}

const AGENTS_SHOWN = 5;

/** Gives how many steps it added, and the agents that hold the file's steps. */
async function importFile(cli: Invocation, file: string, target: Target, skips: Skips) {
  const runs = await readLog(file, skips, cli.io.cwd);
  warnOfContinuations(cli, runs);
  const steps = recordsOf(runs, target, cli.now(), configOf(cli.home).config);
  skips.add('declined', runs.flat().length - steps.length);
  if (!steps.length) throw new LogError(`${file} holds no step to import.`);
  const reasons = (await readStore(cli, (store) => reasonsToSkip(store, steps))) ?? [];
  for (const reason of reasons) if (reason) skips.add(reason);
  const fresh = steps.filter((_, index) => !reasons[index]);
  await deliver(cli.home, cli.io.environment, fresh).catch((error: Error) => {
    throw new CommandError(`Not all steps of ${file} were stored: ${error.message}`, [
      `Run ${cli.suggest('daemon', 'status')}, and then import again. What was stored is not added twice.`,
    ]);
  });
  const agents = await readStore(cli, (store) =>
    agentsOfSteps(
      store,
      steps.map(({ record }) => record.id),
    ),
  );
  return { steps: fresh.length, agents: [...new Set(agents?.values())].flatMap((agent) => agent ?? []) };
}

function describeMeeting({ scope, agents }: ImportReport, named: boolean, live: Target[]): string[] {
  if (live.some((target) => target.scope === scope && agents.includes(target.agent ?? '')))
    return ['Your agent has run under that name and scope, so it will use them.'];
  const agent = named ? `agent: ${JSON.stringify(agents[0])}, ` : '';
  const seen = live.slice(0, AGENTS_SHOWN).map((target) => [target.scope, target.agent ?? '']);
  return [
    "They help only an agent in the same scope, and a shim's scope is a salted hash of its API key unless you set target. Either",
    `  - set it: createShim({ ${agent}scope: ${JSON.stringify(scope)} })`,
    ...(seen.length
      ? ['  - or import again with the --scope that your agent has:', ...table([['SCOPE', 'AGENT'], ...seen], '      ')]
      : ['  - or let your agent make one call, and run this command again: it then lists the --scope to use.']),
    ...(named ? [] : ['If you give your agent a name, import with the same --agent.']),
  ];
}

async function importFiles(cli: Invocation, files: string[], options: Target & ReportOptions): Promise<void> {
  const { scope, agent } = options;
  if (!scope || agent === '') throw new CommandError(`--${scope ? 'agent' : 'scope'} is empty.`, ['Give it a name.']);
  const skips = new Skips();
  const added: { steps: number; agents: string[] }[] = [];
  const refused: string[] = [];
  for (const file of files) {
    try {
      added.push(await importFile(cli, file, { scope, agent }, skips));
    } catch (error) {
      if (!(error instanceof LogError)) throw error;
      refused.push(error.message);
      skips.problems.push({ file, cause: error.message });
    }
  }
  if (added.length) {
    const result: ImportReport = {
      home: cli.home.root,
      scope,
      agents: [...new Set(added.flatMap(({ agents }) => agents))],
      steps: added.reduce((sum, { steps }) => sum + steps, 0),
      skipped: skips.skipped,
      problems: skips.problems,
      daemonRunning: (await statusOf(cli).catch(() => undefined)) !== undefined,
    };
    const live = (await readStore(cli, liveAgents)) ?? [];
    cli.report(result, options, ({ steps, agents, daemonRunning }) => [
      `Imported ${count(steps, 'step')} into ${cli.home.root}`,
      `  scope  ${scope}`,
      `  agent  ${agents.slice(0, AGENTS_SHOWN).join(', ')}${agents.length > AGENTS_SHOWN ? ', …' : ''}`,
      ...describeSkips(skips),
      '',
      ...describeMeeting(result, agent !== undefined, live),
      daemonRunning
        ? `The daemon is learning from them. Run ${cli.suggest('chains')} to see what it finds.`
        : `The daemon learns from them when it starts: with your agent, or by ${cli.suggest('daemon', 'start')}.`,
    ]);
  }
  const [first, ...others] = refused;
  if (first === undefined) return;
  throw new CommandError(first, [
    ...others.map((message) => `error: ${message}`),
    ...(added.length ? [] : describeSkips(skips)),
    'Run `wellworn import --help` for the formats and the limits.',
  ]);
}

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'import <file...>',
    description: 'learn from logs or traces, so that an agent is served sooner',
    example: 'import traces.json --agent support --scope production',
  })
    .option(
      '--agent <name>',
      "the agent's name, as its shim has it (default: the log's, else recognised by its prompt)",
    )
    .option('--scope <name>', "the scope, as the agent's shim has it", 'imported')
    .addHelpText('after', `${LOG_HELP}The steps help only a shim with the same scope. Importing twice adds nothing.`)
    .action((files, options) => importFiles(cli, files, options));
}
