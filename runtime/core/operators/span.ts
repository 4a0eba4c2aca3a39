import * as z from 'zod';
import type { Source } from '../messages/context.js';
import { isWord, type Passage, type Token, tokensOf } from '../text/tokens.js';
import type { Operator } from './operator.js';

/**
 * A piece of text, found by its shape, by the word before it, or by both. Without a shape it runs from `before`
 * to `after`. Of several messages, the newest that has a match decides.
 */
export interface Span {
  kind: 'span';
  source: Source;
  shape?: string;
  before?: string;
  after?: string;
  /** Gives every distinct match, in order, where otherwise there must be exactly one. */
  all?: true;
}

export const START = '^';
/** The end of a clause: a full stop, a comma or the like, or the end of the line. */
export const STOP = '.';
const LONGEST = 24;

/** The word before a token; for a shaped span, past punctuation such as `:` or `#`. */
export function wordBefore(tokens: Token[], index: number, shaped: boolean): string {
  let previous = index - 1;
  while (shaped && previous >= 0 && index - previous < 4 && !isWord(tokens[previous] as Token)) previous -= 1;
  return tokens[previous]?.word ?? START;
}

export function wordAfter(passage: Passage, index: number): string {
  const tokens = tokensOf(passage);
  const next = tokens[index + 1];
  const ends = !next || /^[.,;!?。？！]$/.test(next.text);
  return ends || passage.text.slice(tokens[index]?.end, next.start).includes('\n') ? STOP : next.word;
}

function matches({ shape, before, after }: Span, passage: Passage): string[] {
  const tokens = tokensOf(passage);
  const found = new Set<string>();
  for (const [index, token] of tokens.entries()) {
    if (shape !== undefined && !token.shapes.includes(shape)) continue;
    if (before !== undefined && wordBefore(tokens, index, shape !== undefined) !== before) continue;
    const limit = Math.min(tokens.length, index + (shape === undefined ? LONGEST : 1));
    let last = index;
    while (after !== undefined && last < limit && wordAfter(passage, last) !== after) last += 1;
    if (last < limit) found.add(passage.text.slice(token.start, tokens[last]?.end));
  }
  return [...found];
}

export const span: Operator<Span> = {
  schema: () =>
    z.object({
      kind: z.literal('span'),
      source: z.string(),
      shape: z.string().optional(),
      before: z.string().optional(),
      after: z.string().optional(),
      all: z.literal(true).optional(),
    }),
  type: (expr) => (expr.all ? 'list' : 'string'),
  evaluate(expr, { scene }) {
    for (const passage of scene.passages(expr.source)) {
      const found = matches(expr, passage);
      if (found.length) return expr.all ? found : found.length === 1 ? found[0] : undefined;
    }
    return undefined;
  },
  print({ source, shape, before, after, all }) {
    const quoted = (word: string | undefined): string | undefined => word && JSON.stringify(word);
    const pattern = [quoted(before), shape === undefined ? '…' : `<${shape}>`, quoted(after)].filter(Boolean);
    return `${all ? 'spans' : 'span'}(${source}, ${pattern.join(' ')})`;
  },
};
