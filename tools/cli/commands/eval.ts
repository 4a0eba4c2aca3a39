// `wellworn eval FILE`

import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Command } from 'commander';
import { readComparisons } from '../../../daemon/store/reports/steps.js';
import type { Config } from '../../../runtime/core/config.js';
import { toolsOf } from '../../../runtime/core/messages/identity.js';
import { policyFor } from '../../../runtime/core/policy.js';
import { readConfig } from '../../../runtime/shim/config-file.js';
import { breakDown, topPlaces } from '../../eval/causes.js';
import { type Played, type Replay, replay } from '../../eval/replay.js';
import { describeEval, type EvalReport } from '../../eval/report.js';
import { isSaved, playCache, score } from '../../eval/score.js';
import { LOG_HELP } from '../../logs/help.js';
import { Skips } from '../../logs/skips.js';
import type { LoggedStep } from '../../logs/steps.js';
import { count, figure } from '../../text/numbers.js';
import { statusOf } from '../access/daemon.js';
import { readLogOrFail } from '../access/logs.js';
import { inScratchHome } from '../access/scratch.js';
import { readStore } from '../access/store.js';
import { addReport } from '../invocation/define.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';

interface EvalOptions extends ReportOptions {
  config?: string;
  allowWrites?: boolean;
  embeddings: boolean;
}

const PROGRESS_EVERY_MS = 5000;

/** The config as it has to stand in another home. */
function configFrom(file: string, { allowWrites, embeddings }: EvalOptions): Config {
  const config = readConfig(file);
  config.modelDir &&= resolve(dirname(file), config.modelDir);
  if (allowWrites) for (const policy of [config, ...Object.values(config.agents ?? {})]) policy.serveWrites = true;
  if (!embeddings) config.embeddings = false;
  return config;
}

async function replayWithProgress(
  cli: Invocation,
  runs: LoggedStep[][],
  options: Omit<Replay, 'onRun'>,
): Promise<Played[][]> {
  let done = 0;
  let saved = 0;
  const onRun = (steps: Played[]): void => {
    done += 1;
    saved += steps.filter(isSaved).length;
  };
  // On a timer, so that a long compile is not taken for a hang.
  const timer = setInterval(
    () => cli.warn(`Replayed ${figure(done)} of ${count(runs.length, 'run')}; ${count(saved, 'call')} saved so far.`),
    PROGRESS_EVERY_MS,
  );
  return replay(runs, { ...options, onRun }).finally(() => clearInterval(timer));
}

async function evaluate(cli: Invocation, file: string, options: EvalOptions): Promise<void> {
  const configFile = cli.resolve(options.config ?? cli.home.config);
  const configured = existsSync(configFile);
  if (options.config !== undefined && !configured) throw new CommandError(`${options.config} does not exist.`, []);
  const config = configFrom(configFile, options);
  const { budget, audit, serveWrites } = policyFor({ ...config, agents: {} }, '');

  const skips = new Skips();
  const runs = await readLogOrFail(cli, file, skips, 'eval');
  const steps = runs.flat();
  const unlisted = [...new Set(steps.flatMap(({ run, turn }) => (run.tools ? [] : toolsOf(turn))))];
  const assumedTools = unlisted.map((name) => ({ name, description: '', schema: {} }));

  const result = await inScratchHome(cli, { command: 'eval', config, say: cli.warn }, async (scratch, signal) => {
    const played = await replayWithProgress(cli, runs, {
      home: scratch.home,
      config,
      environment: cli.io.environment,
      assumedTools,
      signal,
    });
    const comparisons = (await readStore(scratch, readComparisons)) ?? new Map();
    const status = await statusOf(scratch);
    if (!status) throw new CommandError('The learner ended during the replay, so there are no figures.', []);
    if (status.problem) cli.warn(`warning: the learner had a problem, so the figures may be low: ${status.problem}`);
    return {
      runs: runs.length,
      steps: steps.length,
      skipped: skips.skipped,
      problems: skips.problems,
      models: [...new Set(steps.flatMap(({ run }) => run.model ?? []))],
      assumedTools: unlisted,
      config: { file: configured ? configFile : null, budget, audit, serveWrites },
      embedder: { state: status.embedder.state },
      ...score(played),
      exactCache: score(playCache(runs, config)),
      wrongAt: topPlaces(played.flat().filter(({ served }) => served?.wrong)),
      missed: breakDown(played.flat(), comparisons, config),
    } satisfies EvalReport;
  });
  cli.report(result, options, describeEval);
}

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'eval <file>',
    description: 'replay a log of runs, to see what would be saved',
    example: 'eval runs.jsonl.gz',
  })
    .option('--config <file>', "the config to try (default: the home's config.json)")
    .option('--allow-writes', 'as if the config had "serveWrites": true')
    .option('--no-embeddings', 'as if the config had "embeddings": false')
    .addHelpText('after', `${LOG_HELP}No model is called, and the home is not changed.`)
    .action((file, options) => evaluate(cli, file, options));
}
