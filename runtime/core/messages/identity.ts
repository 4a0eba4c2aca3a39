// Names calls and turns by what they do. Whether a prediction was right is another question: see agreement.ts.
import { canonical } from '../json.js';
import { jsonReply } from './json-reply.js';
import type { Call, Turn } from './message.js';

export function callKey(call: Pick<Call, 'name' | 'args'>): string {
  return call.name + canonical(call.args);
}

/** Equal for turns that do the same: calls as a set, JSON replies by value, other replies by their words. */
export function turnKey({ calls, text }: Pick<Turn, 'calls' | 'text'>): string {
  if (calls.length) return calls.map(callKey).sort().join('\n');
  const json = jsonReply(text);
  return json ? `\njson ${canonical(json.value)}` : `\nreply ${text.trim().replace(/\s+/g, ' ')}`;
}

export function toolsOf(turn: { calls: { name: string }[] }): string[] {
  return [...new Set(turn.calls.map((call) => call.name))].sort();
}

/** What stands for a reply where other turns are named by their tools. */
export const REPLY_SHAPE = '(reply)';

/** A turn with its values left out. */
export function shapeOf(turn: { calls: { name: string }[] }): string {
  return toolsOf(turn).join('+') || REPLY_SHAPE;
}
