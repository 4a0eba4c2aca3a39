// `wellworn import FILE…`
import type { Home } from '../../runtime/shim/home.js';
import { deliver } from '../import/deliver.js';
import { agentsOf, liveAgents, reasonsToSkip } from '../import/known.js';
import { recordsOf, type Target } from '../import/records.js';
import { LogError } from '../logs/lines.js';
import { readLog } from '../logs/log.js';
import { Skips } from '../logs/skips.js';
import { count } from '../wording.js';
import { statusOf } from './daemon.js';
import { readStore } from './read-store.js';
import { describeSkips, warnOfContinuations } from './skips.js';
import { CommandError, commandFor, type ReportOptions, report, table } from './terminal.js';

interface ImportReport extends Pick<Skips, 'skipped' | 'problems'> {
  home: string;
  scope: string;
  agents: string[];
  /** Those that were added. */
  steps: number;
  daemonRunning: boolean;
}

const AGENTS_SHOWN = 5;

/** Gives how many steps it added, and the agents that hold the file's steps. */
async function importFile(home: Home, file: string, target: Target, skips: Skips) {
  const runs = await readLog(file, skips);
  warnOfContinuations(runs);
  const steps = recordsOf(runs, target, Date.now());
  skips.add('declined', runs.flat().length - steps.length);
  if (!steps.length) throw new LogError(`${file} holds no step to import.`);
  const reasons = (await readStore(home, (store) => reasonsToSkip(store, steps))) ?? [];
  for (const reason of reasons) if (reason) skips.add(reason);
  const fresh = steps.filter((_, index) => !reasons[index]);
  await deliver(home, fresh).catch((error: Error) => {
    throw new CommandError(`Not all steps of ${file} were stored: ${error.message}`, [
      `Run ${commandFor(home, 'daemon', 'status')}, and then import again. What was stored is not added twice.`,
    ]);
  });
  const agents = await readStore(home, (store) => agentsOf(store, steps));
  return { steps: fresh.length, agents: [...new Set(agents?.values())].flatMap((agent) => agent ?? []) };
}

function describeMeeting({ scope, agents }: ImportReport, named: boolean, live: Target[]): string[] {
  if (live.some((one) => one.scope === scope && agents.includes(one.agent ?? '')))
    return ['Your agent has run under that name and scope, so it will use them.'];
  const agent = named ? `agent: ${JSON.stringify(agents[0])}, ` : '';
  const seen = live.slice(0, AGENTS_SHOWN).map((one) => [one.scope, one.agent ?? '']);
  return [
    "They help only an agent in the same scope, and a shim's scope is a salted hash of its API key unless you set one. Either",
    `  - set it: createShim({ ${agent}scope: ${JSON.stringify(scope)} })`,
    ...(seen.length
      ? ['  - or import again with the --scope that your agent has:', ...table([['SCOPE', 'AGENT'], ...seen], '      ')]
      : ['  - or let your agent make one call, and run this command again: it then lists the --scope to use.']),
    ...(named ? [] : ['If you give your agent a name, import with the same --agent.']),
  ];
}

export async function importFiles(home: Home, files: string[], options: Target & ReportOptions): Promise<void> {
  const { scope, agent } = options;
  if (!scope || agent === '') throw new CommandError(`--${scope ? 'agent' : 'scope'} is empty.`, ['Give it a name.']);
  const skips = new Skips();
  const added: { steps: number; agents: string[] }[] = [];
  const refused: string[] = [];
  for (const file of files) {
    try {
      added.push(await importFile(home, file, { scope, agent }, skips));
    } catch (error) {
      if (!(error instanceof LogError)) throw error;
      refused.push(error.message);
      skips.problems.push({ file, cause: error.message });
    }
  }
  if (added.length) {
    const result: ImportReport = {
      home: home.root,
      scope,
      agents: [...new Set(added.flatMap(({ agents }) => agents))],
      steps: added.reduce((sum, { steps }) => sum + steps, 0),
      skipped: skips.skipped,
      problems: skips.problems,
      daemonRunning: (await statusOf(home).catch(() => undefined)) !== undefined,
    };
    const live = (await readStore(home, liveAgents)) ?? [];
    report(result, options, ({ steps, agents, daemonRunning }) => [
      `Imported ${count(steps, 'step')} into ${home.root}`,
      `  scope  ${scope}`,
      `  agent  ${agents.slice(0, AGENTS_SHOWN).join(', ')}${agents.length > AGENTS_SHOWN ? ', …' : ''}`,
      ...describeSkips(skips),
      '',
      ...describeMeeting(result, agent !== undefined, live),
      daemonRunning
        ? `The daemon is learning from them. Run ${commandFor(home, 'chains')} to see what it finds.`
        : `The daemon learns from them when it starts: with your agent, or by ${commandFor(home, 'daemon', 'start')}.`,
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
