// The built package as a user runs it: a daemon process, a shim, and a scripted model on the loopback interface.
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { isDeepStrictEqual, promisify } from 'node:util';
import OpenAI from 'openai';
import { onTestFinished } from 'vitest';
import type { Config } from '../../runtime/core/config.js';
import type { Mode } from '../../runtime/core/messages/message.js';
import type { SETTINGS } from '../../runtime/core/settings.js';
import type { Shim } from '../../runtime/shim/index.js';
import { newDatabase } from '../fleet/postgres.mjs';

/** Set WELLWORN_E2E_DIST to test another build. */
const DIST = process.env.WELLWORN_E2E_DIST ?? fileURLToPath(new URL('../../dist', import.meta.url));
export const BIN = join(DIST, 'tools/cli/main.js');

export type Call = { tool: string; args: Record<string, unknown>; result: string };
/** A reply may be followed by what the user says next. */
export type Move = Call | { say: string; next?: string };
export type History = OpenAI.ChatCompletionMessageParam[];
export const call = (tool: string, args: Call['args'], result: string): Call => ({ tool, args, result });
export const say = (text: string, next?: string): Move => ({ say: text, next });

/** One conversation, with what the scripted model does at each step and what the tools answer. */
export interface Run {
  system: string;
  /** Empty for an agent that takes its task from the system prompt. */
  user: string;
  tools: OpenAI.ChatCompletionTool[];
  moves: Move[];
  /** Laid over the request's body. */
  body?: Record<string, unknown>;
  /** The model name that responses report. */
  snapshot?: string;
  key?: string;
  headers?: Record<string, string>;
  /** Through the `openai` SDK, instead of the bare `fetch`. */
  sdk?: 'json' | 'stream';
  /** In place of the rig's own. */
  shim?: Shim;
}

export interface Step {
  /** The `x-wellworn` header; `unreached` after a wrong step, which ends its run. */
  how: string;
  reason: string | null;
  served: boolean;
  wrong: boolean;
  /** The tool that the answer called, if any. */
  tool?: string;
  response?: OpenAI.ChatCompletion;
  /** What the run's next step is asked on, less the system prompt. */
  history: History;
}

export const hows = (steps: Step[]): string[] => steps.map(({ how }) => how);
/** A step's reason for going to the model, or else `served` or `wrong`. */
export const verdicts = (steps: Step[]): (string | null)[] =>
  steps.map(({ served, wrong, reason }) => (wrong ? 'wrong' : served ? 'served' : reason));
export const inMode = (mode: Mode, run: Run): Run => ({ ...run, headers: { ...run.headers, 'x-wellworn-mode': mode } });
export const wrongs = (steps: Step[]): number => steps.filter(({ wrong }) => wrong).length;
/** A chain answered, or would have but for an audit. */
export const ready = ({ how, wrong }: Step): boolean => !wrong && (how === 'served' || how === 'audited');

export const tool = (name: string, properties: Record<string, string>): OpenAI.ChatCompletionFunctionTool => ({
  type: 'function',
  function: {
    name,
    description: name.replaceAll('_', ' '),
    parameters: {
      type: 'object',
      properties: Object.fromEntries(Object.entries(properties).map(([key, type]) => [key, { type }])),
      required: Object.keys(properties),
    },
  },
});

/** Without audits, whether a step is served is not left to chance. */
export const budgets = (budget: number, audit = 0): Config => ({
  budget: { read: budget, write: budget, reply: budget },
  audit: { read: audit, write: audit, reply: audit },
  serveWrites: true,
  embeddings: false,
});

export function dice(seed: number) {
  let state = seed;
  const next = (): number => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
  const int = (low: number, high: number): number => low + Math.floor(next() * (high - low + 1));
  return { next, int, pick: <T>(items: readonly T[]): T => items[int(0, items.length - 1)] as T };
}
export type Dice = ReturnType<typeof dice>;

function agrees({ content, tool_calls: calls = [] }: OpenAI.ChatCompletionMessage, move: Move): boolean {
  if ('say' in move) return calls.length === 0 && content === move.say;
  const made = calls.map((one) => one.type === 'function' && [one.function.name, JSON.parse(one.function.arguments)]);
  return isDeepStrictEqual(made, [[move.tool, move.args]]);
}

/** Answers one request at a time, with the move it was last given. */
async function startScriptedModel() {
  const model = { move: say(''), snapshot: undefined as string | undefined, calls: 0, got: undefined as unknown };
  const server = createServer(async (request, response) => {
    const body = (await json(request)) as { model: string; stream?: boolean };
    const { move } = model;
    model.calls += 1;
    model.got = body;
    const head = { id: `chatcmpl-${model.calls}`, created: 1, model: model.snapshot ?? body.model };
    const calls = 'tool' in move && [
      {
        id: `call_${model.calls}`,
        type: 'function',
        function: { name: move.tool, arguments: JSON.stringify(move.args) },
      },
    ];
    const message = {
      role: 'assistant',
      content: 'say' in move ? move.say : null,
      ...(calls && { tool_calls: calls }),
    };
    const finish_reason = calls ? 'tool_calls' : 'stop';
    response.setHeader('content-type', body.stream ? 'text/event-stream' : 'application/json');
    if (!body.stream) {
      response.end(
        JSON.stringify({
          ...head,
          object: 'chat.completion',
          choices: [{ index: 0, message, finish_reason }],
          usage: { prompt_tokens: 100, completion_tokens: 10 },
        }),
      );
      return;
    }
    const delta = { ...message, ...(calls && { tool_calls: calls.map((one, index) => ({ index, ...one })) }) };
    for (const choice of [
      { delta, finish_reason: null },
      { delta: {}, finish_reason },
    ]) {
      response.write(
        `data: ${JSON.stringify({ ...head, object: 'chat.completion.chunk', choices: [{ index: 0, ...choice }] })}\n\n`,
      );
    }
    response.end('data: [DONE]\n\n');
  });
  // Learning can outlast the idle timeout, and a request would then race with the closing of its socket.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(model, { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1` });
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

interface RigOptions {
  autostart?: boolean;
  /** Empty for SQLite. By default, what the tests are running on. */
  database?: string;
  /** For the daemon and for commands. */
  env?: NodeJS.ProcessEnv;
  /** Shared by the hosts of a fleet. */
  model?: Awaited<ReturnType<typeof startScriptedModel>>;
  /** The start of the home's name. */
  prefix?: string;
}

/** The environment in which a daemon has these settings, and its compiles meet what a file named `fault` in its home says. */
export const bent = (settings: Partial<Record<keyof typeof SETTINGS, number>> = {}): NodeJS.ProcessEnv => ({
  NODE_OPTIONS: `--import ${new URL('bend.mjs', import.meta.url)}`,
  BENT_SETTINGS: JSON.stringify(settings),
});

export async function startRig(config: Config, options: RigOptions = {}) {
  const { autostart = false, database = newDatabase(), env, prefix = 'wellworn-e2e-' } = options;
  const { createShim } = await import(pathToFileURL(join(DIST, 'runtime/bundled/index.js')).href);
  const home = mkdtempSync(join(tmpdir(), prefix));
  const writeConfig = (next: Config): void => writeFileSync(join(home, 'config.json'), JSON.stringify(next));
  writeConfig(config);
  const childEnv = { ...process.env, WELLWORN_HOME: home, WELLWORN_DATABASE_URL: database, ...env };
  const model = options.model ?? (await startScriptedModel());
  const shims: Shim[] = [];
  /** Shims share nothing but the home, so a new one stands for another process. */
  const newShim = (options = {}): Shim => shims[shims.push(createShim({ home, autostart, ...options })) - 1] as Shim;
  const shim = newShim();
  let daemon: ChildProcess | undefined;
  let log = '';

  const cli = async (...args: string[]): Promise<string> =>
    (await promisify(execFile)(process.execPath, [BIN, ...args], { env: childEnv })).stdout;

  async function startDaemon(): Promise<void> {
    daemon = spawn(process.execPath, [BIN, 'daemon', 'run'], { env: childEnv, stdio: ['ignore', 'pipe', 'pipe'] });
    const note = (text: unknown): void => {
      log += text;
    };
    daemon.stdout?.on('data', note);
    daemon.stderr?.on('data', note);
    daemon.on('exit', (code, signal) => note(`the daemon ended (${signal ?? code})\n`));
    while (
      !(await shim.sync().then(
        () => true,
        () => false,
      ))
    ) {
      if (daemon.exitCode !== null || daemon.signalCode) throw new Error(log);
      await sleep(50);
    }
  }

  async function stopDaemon(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    daemon?.kill('SIGCONT');
    if (daemon?.kill(signal)) await once(daemon, 'exit');
  }

  async function send(run: Run, body: OpenAI.ChatCompletionCreateParamsNonStreaming) {
    const { key: apiKey = 'sk-scripted', headers } = run;
    let seen = new Headers();
    const fetch: typeof shim.fetch = async (...args) => {
      const response = await (run.shim ?? shim).fetch(...args);
      seen = response.headers;
      return response;
    };
    let response: OpenAI.ChatCompletion;
    if (run.sdk) {
      const { completions } = new OpenAI({ apiKey, baseURL: model.url, fetch, maxRetries: 0, defaultHeaders: headers })
        .chat;
      response = await (run.sdk === 'json'
        ? completions.create(body)
        : completions.stream({ ...body, stream: true }).finalChatCompletion());
    } else {
      const all = { ...headers, authorization: `Bearer ${apiKey}`, 'content-type': 'application/json' };
      const init = { method: 'POST', headers: all, body: JSON.stringify(body) };
      response = (await (await fetch(`${model.url}/chat/completions`, init)).json()) as OpenAI.ChatCompletion;
    }
    return { response, how: String(seen.get('x-wellworn')), reason: seen.get('x-wellworn-reason') };
  }

  /** One model call, to which the model's answer would be `move`. */
  async function ask(run: Run, asked: History, move: Move): Promise<Step> {
    Object.assign(model, { move, snapshot: run.snapshot, got: undefined });
    const messages: History = [{ role: 'system', content: run.system }, ...asked];
    const body = { model: 'scripted', messages, tools: run.tools, ...run.body };
    const { response, how, reason } = await send(run, body);
    const turn = response.choices[0]?.message as OpenAI.ChatCompletionMessage;
    const served = model.got === undefined;
    const wrong = !agrees(turn, move);
    if (served !== (how === 'served')) throw new Error(`a step was marked ${how}, and served is ${served}`);
    if (
      !served &&
      (wrong || !isDeepStrictEqual(model.got, { ...body, ...(run.sdk === 'stream' && { stream: true }) }))
    ) {
      throw new Error('a live request or its answer was changed on the way');
    }
    const made = turn.tool_calls?.[0] as OpenAI.ChatCompletionMessageFunctionToolCall | undefined;
    const history: History = [
      ...asked,
      { role: 'assistant', content: turn.content, ...(made && { tool_calls: [made] }) },
    ];
    if (made && 'tool' in move) history.push({ role: 'tool', tool_call_id: made.id, content: move.result });
    if ('say' in move && move.next) history.push({ role: 'user', content: move.next });
    return { how, reason, served, wrong, tool: made?.function.name, response, history };
  }

  /** A wrong step ends the run, so that nothing is learned from an answer the model was never asked for. */
  async function play(run: Run): Promise<Step[]> {
    const opening: History = run.user ? [{ role: 'user', content: run.user }] : [];
    const unreached: Step = { how: 'unreached', reason: null, served: false, wrong: false, history: [] };
    const steps: Step[] = [];
    for (const move of run.moves) {
      steps.push(wrongs(steps) ? unreached : await ask(run, steps.at(-1)?.history ?? opening, move));
    }
    return steps;
  }

  async function sync(): Promise<void> {
    await shim.sync().catch((cause) => {
      throw new Error(`sync failed; the daemon's log:\n${log}`, { cause });
    });
  }

  /** Plays so many runs, and lets the daemon learn from them. */
  async function round(runs: number, next: () => Run): Promise<Step[]> {
    const steps: Step[] = [];
    for (let index = 0; index < runs; index += 1) steps.push(...(await play(next())));
    await sync();
    return steps;
  }

  /** Plays rounds until a chain was ready for every step of one. Gives the runs before that round, and all steps. */
  async function train(next: () => Run, { each = 20, most = 800 } = {}): Promise<{ runs: number; steps: Step[] }> {
    const steps: Step[] = [];
    for (let runs = 0; ; runs += each) {
      const last = await round(each, next);
      steps.push(...last);
      if (last.every(ready)) return { runs, steps };
      const left = last.filter((step) => !ready(step)).map(({ tool, how, reason }) => `${tool} ${how} ${reason}`);
      if (runs >= most) throw new Error(`not learned in ${most} runs: ${[...new Set(left)].join('; ')}`);
    }
  }

  async function configure(next: Config): Promise<void> {
    writeConfig(next);
    await sync();
  }

  /** Whatever its exit code. */
  const report = async (...args: string[]) =>
    JSON.parse(await cli(...args, '--json').catch((error) => error.stdout || Promise.reject(error)));

  async function stop(): Promise<void> {
    await Promise.all(shims.map((one) => one.close()));
    await (autostart ? cli('daemon', 'stop') : stopDaemon());
    model.server.closeAllConnections();
    model.server.close();
    rmSync(home, { recursive: true, force: true });
  }

  if (!autostart) await startDaemon();
  const parts = { model, env: childEnv, daemon: () => daemon as ChildProcess, log: () => log };
  return {
    ...parts,
    home,
    shim,
    newShim,
    cli,
    report,
    ask,
    play,
    sync,
    configure,
    round,
    train,
    startDaemon,
    stopDaemon,
    stop,
  };
}

/** A rig that is stopped when the current test ends. */
export async function rigForTest(...args: Parameters<typeof startRig>): Promise<Rig> {
  const rig = await startRig(...args);
  onTestFinished(rig.stop);
  return rig;
}
