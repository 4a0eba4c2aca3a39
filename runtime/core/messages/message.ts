// The neutral model of one model call. Wire formats stop at protocols/; everything else reads these types.
import { canonical, type Json, type JsonObject, parseJson } from '../json.js';

export type Kind = 'read' | 'write' | 'reply';
export type Outcome = 'served' | 'audited' | 'live';
export const MODES = ['auto', 'shadow', 'frozen', 'off'] as const;
export type Mode = (typeof MODES)[number];

export interface Call {
  id: string;
  name: string;
  args: Json;
}

export interface Turn {
  role: 'assistant';
  text: string;
  calls: Call[];
}

export interface Said {
  role: 'user';
  text: string;
}

export interface Result {
  role: 'result';
  id: string;
  text: string;
}

export type Message = Said | Turn | Result;

export interface Tool {
  name: string;
  description: string;
  schema: Json;
}

/** What a request demands of its answer. */
export interface Demands {
  /** The tools that may be called, if not all. */
  allowed?: string[];
  mustCall?: boolean;
  oneCall?: boolean;
  stops?: string[];
  maxTokens?: number;
  replySchema?: Json;
  /** Why the provider would later refuse a served call, or a served reply, naming the field. */
  noCalls?: string;
  noReply?: string;
}

export interface StepRequest {
  model: string;
  prompt: string;
  messages: Message[];
  tools: Tool[];
  /** Every other field that may change the model's answer. */
  settings: JsonObject;
  demands: Demands;
  /** Why no answer but the provider's will do, naming the field. */
  declined?: string;
  /** Whether the text of some turns is with the provider only. */
  partial?: boolean;
  /** Whether the provider would keep its answer, for later requests to name. */
  stored?: boolean;
  /** Set if the request leans on what the provider has kept: the ids of the responses that it names. */
  buildsOn?: string[];
}

export interface Usage {
  /** All input tokens, those read from a cache and written to it included. */
  input: number;
  cached: number;
  written?: number;
  output: number;
}

export interface Answer {
  id?: string;
  /** The model that the response names, which may be a dated snapshot of the one asked for. */
  snapshot?: string;
  /** Missing if the model gave no whole turn. */
  turn?: Turn;
  usage?: Usage;
}

/** A reply that is a JSON object or list, bare or in a code fence. */
export function jsonReply(text: string): { value: Json; before: string; body: string; after: string } | undefined {
  const whole = text.trim();
  const before = /^```\w*\s*/.exec(whole)?.[0] ?? '';
  if (before && !whole.endsWith('```')) return undefined;
  const body = before ? whole.slice(before.length, -3).trimEnd() : whole;
  const value = /^[[{]/.test(body) ? parseJson(body) : undefined;
  return value === undefined ? undefined : { value, before, body, after: whole.slice(before.length + body.length) };
}

export function callKey(call: Pick<Call, 'name' | 'args'>): string {
  return call.name + canonical(call.args);
}

/** Equal for turns that do the same: calls as a set, JSON replies by value, other replies by their words. */
export function turnKey(turn: Turn): string {
  if (turn.calls.length) return turn.calls.map(callKey).sort().join('\n');
  const json = jsonReply(turn.text);
  return json ? `\njson ${canonical(json.value)}` : `\nreply ${turn.text.trim().replace(/\s+/g, ' ')}`;
}

export function toolsOf(turn: { calls: { name: string }[] }): string[] {
  return [...new Set(turn.calls.map((call) => call.name))].sort();
}

/** A turn with its values left out. */
export function shapeOf(turn: Turn): string {
  return toolsOf(turn).join('+') || '(reply)';
}

/** Where a history stands, which is what a chain is entered by. */
export function anchorOf(messages: Message[]): string {
  const turn = messages.findLast((message) => message.role === 'assistant');
  if (!turn) return 'opening';
  return messages.at(-1)?.role === 'user' ? 'message' : `after ${shapeOf(turn)}`;
}
