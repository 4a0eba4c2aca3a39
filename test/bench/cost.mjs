// `npm run bench -- cost FILE…`: what it costs a real daemon to learn a log. It reads /proc, and so needs Linux.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Embedder, modelSource } from '../../dist/models/embedder/embedder.js';
import { SYSTEM } from '../../dist/runtime/shim/system.js';
import { seededRandom } from '../../dist/tools/eval/learner.js';
import { replay } from '../../dist/tools/eval/replay.js';
import { CHAT_RUNS } from '../../dist/tools/logs/chat-runs.js';
import { stepsOf } from '../../dist/tools/logs/steps.js';
import { show, showHeading, startHome, startModel, timed } from './kit.mjs';
import { servedStep, shelfStep, trained } from './steps.mjs';
import { configFor, runsIn } from './workload.mjs';

const MS_PER_TICK = 10;
const MOST_MEGABYTES = 600;

function usageOf(pid) {
  if (!pid) return { cpuMs: 0, peakMb: 0 };
  // The user and system times are the 12th and 13th fields after the program's name.
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ').slice(11, 13);
  const [, kilobytes] = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'));
  return { cpuMs: (Number(user) + Number(system)) * MS_PER_TICK, peakMb: (kilobytes * 1024) / 1e6 };
}

/** The CPU time that it takes to embed each distinct message of the users once, without loading the model. */
async function embeddingCpuMs(runs, config) {
  const messages = runs.flatMap(([{ run }]) => run.messages.filter(({ role }) => role === 'user'));
  const source = modelSource(process.env.WELLWORN_MODEL_DIR || config.modelDir, config.embeddingModel);
  const embedder = new Embedder(source, () => {});
  try {
    if (!(await embedder.embed('Load the model.'))) throw new Error(embedder.status.problem);
    const before = usageOf(embedder.pid).cpuMs;
    for (const text of new Set(messages.map(({ text }) => text))) await embedder.embed(text);
    return usageOf(embedder.pid).cpuMs - before;
  } finally {
    embedder.close();
  }
}

/** The CPU is that of the daemon and its embedder, once both have started. Their peaks are added, though they may not meet. */
async function learning(runs, config, seed) {
  const { home, cli, shim, stop } = startHome({ embeddings: true, ...config });
  const usage = () => {
    const { pid, embedder } = cli('daemon', 'status');
    const [daemon, model] = [pid, embedder.pid].map(usageOf);
    return { cpuMs: daemon.cpuMs + model.cpuMs, peakMb: daemon.peakMb + model.peakMb };
  };
  try {
    while (cli('daemon', 'status').embedder.state === 'loading') await sleep(200);
    const before = usage();
    const environment = { ...SYSTEM, random: seededRandom(seed) };
    const ms = await timed(async () => {
      await replay(runs, { home, environment, assumedTools: [], signal: new AbortController().signal, onRun() {} });
      await shim.sync();
    });
    const { cpuMs, peakMb } = usage();
    return { ms, cpuMs: cpuMs - before.cpuMs, peakMb };
  } finally {
    await stop();
  }
}

export async function cost(files, options) {
  const config = configFor(options);
  showHeading();
  for (const file of files) {
    const runs = (await runsIn(file, options))
      .map((run, line) => stepsOf({ ...CHAT_RUNS.read(run), line }))
      .filter((steps) => steps.length);
    const few = runs.slice(0, Math.ceil(runs.length / 10));
    const [tenth, all] = [await learning(few, config, options.seed), await learning(runs, config, options.seed)];
    console.log(`${basename(file)}, ${runs.length} runs`);
    if (config.embeddings !== false)
      show('  CPU of learning, against embedding its messages', all.cpuMs, await embeddingCpuMs(runs, config), 'ms', 6);
    show('  Peak memory of the daemon and the embedder, against the limit', all.peakMb, MOST_MEGABYTES, 'MB', 1);
    show(`  Time, against the first ${few.length} runs`, all.ms, tenth.ms, 'ms', 12);
    show('  The same: CPU of learning', all.cpuMs, tenth.cpuMs, 'ms', 12);
  }
  const model = await startModel();
  const rig = await trained(model, shelfStep, 200);
  await servedStep(model, rig).finally(() => Promise.all([rig.stop(), model.stop()]));
}
