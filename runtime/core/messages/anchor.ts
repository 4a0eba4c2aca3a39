// Where a run stands, which is what a chain is entered by.

import type { Terms } from './agreement.js';
import { REPLY_SHAPE, toolsOf } from './identity.js';
import type { Call, Message } from './message.js';

export type Anchor =
  /** The model has not spoken yet. */
  | { kind: 'opening' }
  /** The user has spoken again. */
  | { kind: 'message' }
  /** The run has called these tools: in its last turn, or in all its reads since the last message or write. */
  | { kind: 'after'; tools: string[] };

const AFTER = 'after ';

/** The calls of the reads that end a history, back to the last message, reply or write. */
function lastReads(messages: Message[], { kindOf }: Terms): Call[] {
  const isRead = (message: Message): boolean =>
    message.role === 'result' || (message.role === 'assistant' && kindOf(toolsOf(message)) === 'read');
  const reads = messages.slice(messages.findLastIndex((message) => !isRead(message)) + 1);
  return reads.flatMap((message) => (message.role === 'assistant' ? message.calls : []));
}

/** Where reads count by their effect, a run stands at what it knows, in whatever order it learned that. */
export function anchorOf(messages: Message[], terms?: Terms): Anchor {
  const turn = messages.findLast((message) => message.role === 'assistant');
  if (!turn) return { kind: 'opening' };
  if (messages.at(-1)?.role === 'user') return { kind: 'message' };
  const reads = terms?.match.reads === 'effect' ? lastReads(messages, terms) : [];
  return { kind: 'after', tools: toolsOf(reads.length ? { calls: reads } : turn) };
}

/** The name under which an anchor is stored and printed. */
export function anchorName(anchor: Anchor): string {
  return anchor.kind === 'after' ? AFTER + (anchor.tools.join('+') || REPLY_SHAPE) : anchor.kind;
}

export function parseAnchor(name: string): Anchor {
  if (name === 'opening' || name === 'message') return { kind: name };
  const shape = name.slice(AFTER.length);
  return { kind: 'after', tools: shape === REPLY_SHAPE ? [] : shape.split('+') };
}

/** Where a run that stands at `from` comes to by calling these tools. */
export function anchorAfter(from: Anchor, tools: string[], { match, kindOf }: Terms): Anchor {
  const goesOnReading =
    match.reads === 'effect' && from.kind === 'after' && kindOf(from.tools) === 'read' && kindOf(tools) === 'read';
  return { kind: 'after', tools: goesOnReading ? [...new Set([...from.tools, ...tools])].sort() : tools };
}
