// `wellworn eval FILE`
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type Config, readConfig } from '../../runtime/core/config.js';
import { toolsOf } from '../../runtime/core/messages/message.js';
import { policyFor } from '../../runtime/core/policy.js';
import type { Home } from '../../runtime/shim/home.js';
import { breakDown, readComparisons, topPlaces } from '../eval/causes.js';
import { type Played, type Replay, replay } from '../eval/replay.js';
import { describeEval, type EvalReport } from '../eval/report.js';
import { playCache, score } from '../eval/score.js';
import { Skips } from '../logs/skips.js';
import type { LoggedStep } from '../logs/steps.js';
import { count, figure } from '../wording.js';
import { statusOf } from './daemon.js';
import { readStore } from './read-store.js';
import { inScratchHome } from './scratch.js';
import { readAloud } from './skips.js';
import { CommandError, type ReportOptions, report, warn } from './terminal.js';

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

async function replayAloud(runs: LoggedStep[][], options: Omit<Replay, 'onRun'>): Promise<Played[][]> {
  let [done, saved] = [0, 0];
  const onRun = (steps: Played[]): void => {
    done += 1;
    saved += steps.filter(({ served }) => served && !served.wrong).length;
  };
  // On a timer, so that a long compile is not taken for a hang.
  const timer = setInterval(
    () => warn(`Replayed ${figure(done)} of ${count(runs.length, 'run')}; ${count(saved, 'call')} saved so far.`),
    PROGRESS_EVERY_MS,
  );
  return replay(runs, { ...options, onRun }).finally(() => clearInterval(timer));
}

export async function evaluate(home: Home, file: string, options: EvalOptions): Promise<void> {
  const configFile = resolve(options.config ?? home.config);
  const configured = existsSync(configFile);
  if (options.config !== undefined && !configured) throw new CommandError(`${options.config} does not exist.`, []);
  const config = configFrom(configFile, options);
  const { budget, audit, serveWrites } = policyFor({ ...config, agents: {} }, '');

  const skips = new Skips();
  const runs = await readAloud(file, skips, 'eval');
  const steps = runs.flat();
  const unlisted = [...new Set(steps.flatMap(({ run, turn }) => (run.tools ? [] : toolsOf(turn))))];
  const assumedTools = unlisted.map((name) => ({ type: 'function', function: { name } }));

  const result = await inScratchHome({ command: 'eval', config, say: warn }, async (scratch, signal) => {
    const played = await replayAloud(runs, { home: scratch, config, assumedTools, signal });
    const comparisons = (await readStore(scratch, readComparisons)) ?? new Map();
    const status = await statusOf(scratch);
    if (!status) throw new CommandError('The learner ended during the replay, so there are no figures.', []);
    if (status.problem) warn(`warning: the learner had a problem, so the figures may be low: ${status.problem}`);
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
      missed: breakDown(played.flat(), comparisons),
    } satisfies EvalReport;
  });
  report(result, options, describeEval);
}
