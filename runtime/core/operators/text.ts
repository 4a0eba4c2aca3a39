// Operators that find text, change its form, and fill it in.

import * as z from 'zod';
import { isRounded, type Json, type ValueType } from '../json.js';
import type { Source } from '../messages/source.js';
import { sourceName, sourceSchema } from '../messages/source.js';
import { READING } from '../settings.js';
import { isPieceOfNumber } from '../text/notation.js';
import type { Passage, Token } from '../text/tokens.js';
import { numberIn, quantityIn, tokensOf, wordAfter, wordBefore } from '../text/tokens.js';
import type { Expr } from './index.js';
import type { Operator, OperatorTable } from './operator.js';
import { none } from './operator.js';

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

/** Gives nothing if the one value that is wanted would be only a piece of a number. */
function matches({ shape, before, after, all }: Span, passage: Passage): string[] | undefined {
  const tokens = tokensOf(passage);
  const found = new Set<string>();
  for (let first = 0; first < tokens.length; first += 1) {
    const token = tokens[first] as Token;
    if (shape !== undefined && !token.shapes.includes(shape)) continue;
    if (before !== undefined && wordBefore(tokens, first, shape !== undefined) !== before) continue;
    const limit = Math.min(tokens.length, first + (shape === undefined ? READING.longestSpan : 1));
    let last = first;
    while (after !== undefined && last < limit && wordAfter(passage, last) !== after) last += 1;
    if (last >= limit) continue;
    const cutsNumber = first === last && isPieceOfNumber(passage, token);
    if (cutsNumber && !all) return undefined;
    found.add(passage.text.slice(token.start, tokens[last]?.end));
  }
  return [...found];
}

const span: Operator<Span> = {
  schema: () =>
    z.object({
      kind: z.literal('span'),
      source: sourceSchema,
      shape: z.string().optional(),
      before: z.string().optional(),
      after: z.string().optional(),
      all: z.literal(true).optional(),
    }),
  type: (expr) => (expr.all ? 'list' : 'string'),
  operands: none,
  inputs: ({ source }) => [source],
  literals: none,
  evaluate(expr, { context }) {
    for (const passage of context.passages(expr.source)) {
      const found = matches(expr, passage);
      if (!found) return undefined;
      if (!found.length) continue;
      if (expr.all) return found;
      return found.length === 1 ? found[0] : undefined;
    }
    return undefined;
  },
  print({ source, shape, before, after, all }) {
    const quoted = (word: string | undefined): string | undefined => word && JSON.stringify(word);
    const pattern = [quoted(before), shape === undefined ? '…' : `<${shape}>`, quoted(after)].filter(Boolean);
    return `${all ? 'spans' : 'span'}(${sourceName(source)}, ${pattern.join(' ')})`;
  },
};

interface Conversion {
  from: ValueType;
  to: ValueType;
  apply(value: Json): Json | undefined;
}

function ofText(to: ValueType, change: (text: string) => Json | undefined): Conversion {
  return { from: 'string', to, apply: (value) => (typeof value === 'string' ? change(value) : undefined) };
}

function ofNumber(to: ValueType, change: (number: number) => Json): Conversion {
  return {
    from: 'number',
    to,
    apply: (value) => (typeof value === 'number' && !isRounded(value) ? change(value) : undefined),
  };
}

const grouped = (digits: string): string => digits.replace(/(?<!\.\d*)\B(?=(\d{3})+(?!\d))/g, ',');

export const STYLES = {
  upper: ofText('string', (text) => text.toUpperCase()),
  lower: ofText('string', (text) => text.toLowerCase()),
  title: ofText('string', (text) => text.toLowerCase().replace(/(?<!\S)\p{L}/gu, (letter) => letter.toUpperCase())),
  number: ofText('number', numberIn),
  quantity: ofText('number', quantityIn),
  negative: ofNumber('number', (number) => -number),
  text: ofNumber('string', String),
  fixed1: ofNumber('string', (number) => number.toFixed(1)),
  fixed2: ofNumber('string', (number) => number.toFixed(2)),
  grouped: ofNumber('string', (number) => grouped(String(number))),
  grouped2: ofNumber('string', (number) => grouped(number.toFixed(2))),
};

export type Style = keyof typeof STYLES;

/** A change of letter case, or between a number and the ways to write it. */
export interface Format {
  kind: 'format';
  style: Style;
  of: Expr;
}

const format: Operator<Format> = {
  schema: (of) => z.object({ kind: z.literal('format'), style: z.enum(Object.keys(STYLES) as Style[]), of }),
  type: ({ style }) => STYLES[style].to,
  operands: ({ style, of }) => [{ expr: of, types: [STYLES[style].from] }],
  inputs: none,
  literals: none,
  evaluate({ style, of }, evaluator) {
    const value = evaluator.evaluate(of);
    return value === undefined ? undefined : STYLES[style].apply(value);
  },
  print: ({ style, of }, print) => `${style}(${print(of)})`,
};

/** Fixed text with strings filled in. */
export interface TextTemplate {
  kind: 'template';
  parts: (string | Expr)[];
}

const template: Operator<TextTemplate> = {
  schema: (expr) => z.object({ kind: z.literal('template'), parts: z.array(z.union([z.string(), expr])) }),
  type: () => 'string',
  operands: ({ parts }) =>
    parts.filter((part) => typeof part !== 'string').map((expr) => ({ expr, types: ['string'] })),
  inputs: none,
  literals: ({ parts }) => parts.filter((part) => typeof part === 'string'),
  evaluate({ parts }, evaluator) {
    let text = '';
    for (const part of parts) {
      const piece = typeof part === 'string' ? part : evaluator.evaluate(part);
      if (typeof piece !== 'string') return undefined;
      text += piece;
    }
    return text;
  },
  print({ parts }, print) {
    const shown = parts.map((part) =>
      typeof part === 'string' ? JSON.stringify(part).slice(1, -1) : `{${print(part)}}`,
    );
    return `"${shown.join('')}"`;
  },
};

export type TextExpr = Span | Format | TextTemplate;
export const TEXT_OPERATORS: OperatorTable<TextExpr> = { span, format, template };
