// Where a run stands, which is what a chain is entered by.
import { REPLY_SHAPE, toolsOf } from './identity.js';
import type { Message } from './message.js';

export type Anchor =
  /** The model has not spoken yet. */
  | { kind: 'opening' }
  /** The user has spoken again. */
  | { kind: 'message' }
  /** The last turn called these tools. */
  | { kind: 'after'; tools: string[] };

const AFTER = 'after ';

export function anchorOf(messages: Message[]): Anchor {
  const turn = messages.findLast((message) => message.role === 'assistant');
  if (!turn) return { kind: 'opening' };
  return messages.at(-1)?.role === 'user' ? { kind: 'message' } : { kind: 'after', tools: toolsOf(turn) };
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
