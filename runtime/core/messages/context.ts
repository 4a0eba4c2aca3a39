// A request as a chain reads it. Where a run stands is worked out from its history alone.
import { type Json, own } from '../json.js';
import { memoizeWithin } from '../memo.js';
import type { Clocked } from '../text/clock.js';
import { structureOf } from '../text/structure.js';
import { holesOf, type Template } from '../text/template.js';
import type { Passage } from '../text/tokens.js';
import { anchorOf, type Call, type Message, type Result, type Said, shapeOf, type Turn } from './message.js';

export interface Exchange {
  call: Call;
  result?: Result;
}

/** What varies in a system prompt. */
export interface PromptInput extends Passage {
  holes: Record<string, string>;
  clock?: Date;
}

/** `message` (the user's last), `messages` (all, newest first), `reply`, `prompt`, `prompt: HOLE`, or `result of TOOL`. */
export type Source = string;

export function promptInput(template: Template, { text, clock }: Clocked): PromptInput {
  const holes = holesOf(template, text);
  return { text: Object.values(holes).join('\n'), holes, clock };
}

const holeIn = memoizeWithin(
  (name) => name,
  ({ holes }: PromptInput, name: string): Passage[] => (own(holes, name) ? [{ text: holes[name] ?? '' }] : []),
);

const NOTHING_SAID: Said = { role: 'user', text: '' };

export class Scene {
  readonly anchor: string;
  readonly prompt: PromptInput;
  readonly messages: Message[];
  readonly said: Said[] = [];
  readonly turns: Turn[] = [];
  readonly exchanges: Exchange[] = [];
  /** The exchanges of the last turn, if no user has spoken since. */
  readonly latest: Exchange[] = [];
  /** Whether a result has no call, or a call no result. */
  readonly broken: boolean;
  /** The embedding of `message`. It costs time, so it is supplied only once `wantsVector` is set. */
  vector: Float32Array | undefined;
  wantsVector = false;

  constructor(prompt: PromptInput, messages: Message[]) {
    this.prompt = prompt;
    this.messages = messages;
    this.anchor = anchorOf(messages);
    let orphans = false;
    for (const message of messages) {
      if (message.role === 'user') {
        this.said.push(message);
        this.latest = [];
      } else if (message.role === 'assistant') {
        this.turns.push(message);
        this.latest = message.calls.map((call) => ({ call }));
        this.exchanges.push(...this.latest);
      } else {
        // Some models reuse call ids, so a result belongs to the first unanswered call of the turn before it.
        const exchange = this.latest.find(({ call, result }) => !result && call.id === message.id);
        if (exchange) exchange.result = message;
        else orphans = true;
      }
    }
    this.broken = orphans || this.exchanges.some(({ result }) => !result);
  }

  get message(): Said {
    return this.said.at(-1) ?? NOTHING_SAID;
  }

  embedding(): Float32Array | undefined {
    this.wantsVector = true;
    return this.vector;
  }

  get path(): string[] {
    return this.turns.map(shapeOf);
  }

  get tools(): string[] {
    return [...new Set(this.exchanges.map(({ call }) => call.name))];
  }

  callsTo(tool: string): Exchange[] {
    return this.exchanges.filter(({ call }) => call.name === tool);
  }

  /** A tool's last exchange. After parallel calls to it there is no one last. */
  lastCallTo(tool: string): Exchange | undefined {
    const turn = this.turns.findLast(({ calls }) => calls.some((call) => call.name === tool));
    const calls = turn?.calls.filter((call) => call.name === tool);
    return calls?.length === 1 ? this.exchanges.findLast(({ call }) => call === calls[0]) : undefined;
  }

  resultOf(exchange: Exchange | undefined): Json | undefined {
    return exchange?.result && structureOf(exchange.result).value;
  }

  passages(source: Source): Passage[] {
    if (source === 'message') return [this.message];
    if (source === 'messages') return this.said.toReversed();
    if (source === 'prompt') return [this.prompt];
    if (source.startsWith('prompt: ')) return holeIn(this.prompt, source.slice('prompt: '.length));
    const passage =
      source === 'reply'
        ? this.turns.findLast((turn) => !turn.calls.length)
        : this.lastCallTo(source.slice('result of '.length))?.result;
    return passage ? [passage] : [];
  }
}
