// Plays a log's runs through a shim, whose "model" answers each request with the turn that the log has for it.

import { setImmediate as breathe } from 'node:timers/promises';
import type { Config } from '../../runtime/core/config.js';
import type { Environment } from '../../runtime/core/environment.js';
import type { Reason } from '../../runtime/core/guard/table.js';
import { callKey } from '../../runtime/core/messages/identity.js';
import type { Turn } from '../../runtime/core/messages/message.js';
import type { Tool } from '../../runtime/core/messages/request.js';
import { UNHURRIED } from '../../runtime/core/settings/serving.js';
import { NOWHERE } from '../../runtime/protocols/chat.js';
import type { Home } from '../../runtime/shim/home.js';
import type { Shim } from '../../runtime/shim/index.js';
import { createShimIn } from '../../runtime/shim/shim.js';
import type { LoggedMessage } from '../logs/run.js';
import { withCallId } from '../logs/run.js';
import type { LoggedStep } from '../logs/steps.js';
import { judge, type Scored } from './score.js';
import { requestBody, responseWith, turnInResponse } from './wire.js';

export interface Played extends Scored {
  /** Why the shim left it to the model. Missing if it was served, or its run had already gone wrong. */
  reason?: Reason;
}

export interface Replay {
  home: Home;
  config: Config;
  environment: Environment;
  /** What is offered in the runs that list no tools. */
  assumedTools: Tool[];
  signal: AbortSignal;
  onRun(steps: Played[]): void;
}

/** The learner is waited for whenever the runs so far have grown by a tenth, within these bounds. */
const RUNS_BETWEEN_SYNCS = { least: 10, most: 500 };

/** The id of the model's response, under which the store has the step. */
export function responseId({ run, index, span }: LoggedStep): string {
  return span ?? `${run.line}.${index}`;
}

/** For each logged call, the id that the same call has in the turn that the agent got. */
function callIds(logged: Turn, got: Turn): Map<string, string> {
  const left = [...got.calls];
  const twin = (key: string): number => left.findIndex((call) => callKey(call) === key);
  return new Map(logged.calls.map((call) => [call.id, left.splice(twin(callKey(call)), 1)[0]?.id ?? call.id]));
}

class Player {
  readonly shim: Shim;
  readonly #replay: Replay;
  /** The step that is being asked, whose logged turn is what the "model" answers. */
  #asking: LoggedStep | undefined;

  constructor(replay: Replay) {
    this.#replay = replay;
    const fetch = async (): Promise<Response> => {
      const step = this.#asking as LoggedStep;
      return responseWith(responseId(step), step.turn);
    };
    const environment = { ...replay.environment, settings: { ...replay.environment.settings, ...UNHURRIED } };
    this.shim = createShimIn(environment, { home: replay.home.root, scope: 'eval', autostart: false, fetch });
  }

  #ask(run: string, step: LoggedStep, messages: LoggedMessage[]): Promise<Response> {
    const { agent, model = 'unnamed', tools = this.#replay.assumedTools } = step.run;
    this.#asking = step;
    const body = requestBody(model, tools, messages);
    return this.shim.with({ run, agent }, () => this.shim.fetch(NOWHERE, { method: 'POST', body }));
  }

  /** A wrong step ends the run, since the log cannot tell what would have followed it. */
  async play(steps: LoggedStep[]): Promise<Played[]> {
    const played: Played[] = [];
    const history: LoggedMessage[] = [];
    let ids = new Map<string, string>();
    for (const step of steps) {
      // Nothing else here lets timers and signals in.
      await breathe(undefined, { signal: this.#replay.signal });
      for (const message of step.run.messages.slice(history.length, step.index)) {
        if (message.role === 'assistant') ids.clear();
        const servedId = message.role === 'result' && message.id && ids.get(message.id);
        history.push(servedId ? withCallId(message, servedId) : message);
      }
      const response = await this.#ask(responseId(steps[0] ?? step), step, history);
      const turn = await turnInResponse(response);
      history.push(turn);
      if (response.headers.get('x-wellworn') === 'served') {
        const served = judge(turn, step, this.#replay.config);
        played.push({ ...step, served });
        if (served.wrong) break;
      } else {
        played.push({ ...step, reason: response.headers.get('x-wellworn-reason') as Reason });
      }
      ids = callIds(step.turn, turn);
    }
    return [...played, ...steps.slice(played.length)];
  }
}

export async function replay(runs: LoggedStep[][], options: Replay): Promise<Played[][]> {
  const player = new Player(options);
  const { least, most } = RUNS_BETWEEN_SYNCS;
  const played: Played[][] = [];
  let syncAt = least;
  try {
    for (const steps of runs) {
      if (played.length === syncAt) {
        await player.shim.sync();
        syncAt += Math.min(most, Math.max(least, Math.round(syncAt / 10)));
      }
      const run = await player.play(steps);
      played.push(run);
      options.onRun(run);
    }
    return played;
  } finally {
    await player.shim.close();
  }
}
