// Plays scripted runs through a shim, as an agent would. It throws if a live request or answer is changed on its way.
import { isDeepStrictEqual } from 'node:util';
import type OpenAI from 'openai';
import type { Shim } from '../../runtime/shim/index.js';
import { MODEL_URL, type ScriptedModel } from './model.js';
import { type History, type Move, type Run, type Step, wrongs } from './script.js';

function agrees({ content, tool_calls: calls = [] }: OpenAI.ChatCompletionMessage, move: Move): boolean {
  if ('say' in move) return calls.length === 0 && content === move.say;
  const asked = calls.map(
    (made) => made.type === 'function' && [made.function.name, JSON.parse(made.function.arguments)],
  );
  return isDeepStrictEqual(asked, [[move.tool, move.args]]);
}

export function playerOf(model: ScriptedModel, shim: Shim) {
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
      const { default: OpenAI } = await import('openai');
      const { completions } = new OpenAI({ apiKey, baseURL: MODEL_URL, fetch, maxRetries: 0, defaultHeaders: headers })
        .chat;
      response = await (run.sdk === 'json'
        ? completions.create(body)
        : completions.stream({ ...body, stream: true }).finalChatCompletion());
    } else {
      const all = { ...headers, authorization: `Bearer ${apiKey}`, 'content-type': 'application/json' };
      const init = { method: 'POST', headers: all, body: JSON.stringify(body) };
      response = (await (await fetch(`${MODEL_URL}/chat/completions`, init)).json()) as OpenAI.ChatCompletion;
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

  return { ask, play };
}
