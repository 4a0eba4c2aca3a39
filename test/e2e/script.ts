// What a scenario is written in: the runs that an agent makes, and what came of each step.
import type OpenAI from 'openai';
import type { Config } from '../../runtime/core/config.js';
import type { Mode } from '../../runtime/core/guard/guarded-step.js';
import type { Shim } from '../../runtime/shim/index.js';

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

/** By default there are no audits, so that every step which is ready is served. */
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
