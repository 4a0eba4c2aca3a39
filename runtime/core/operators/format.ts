import * as z from 'zod';
import type { Json } from '../json.js';
import { numberIn, quantityIn } from '../text/tokens.js';
import type { Expr } from './index.js';
import type { Operator } from './operator.js';

const ofText = (change: (text: string) => Json | undefined) => (value: Json) =>
  typeof value === 'string' ? change(value) : undefined;
const ofNumber = (change: (number: number) => Json) => (value: Json) =>
  typeof value === 'number' ? change(value) : undefined;
const grouped = (digits: string): string => digits.replace(/(?<!\.\d*)\B(?=(\d{3})+(?!\d))/g, ',');

export const STYLES = {
  upper: ofText((text) => text.toUpperCase()),
  lower: ofText((text) => text.toLowerCase()),
  title: ofText((text) => text.toLowerCase().replace(/(?<!\S)\p{L}/gu, (letter) => letter.toUpperCase())),
  number: ofText(numberIn),
  quantity: ofText(quantityIn),
  negative: ofNumber((number) => -number),
  text: ofNumber(String),
  fixed1: ofNumber((number) => number.toFixed(1)),
  fixed2: ofNumber((number) => number.toFixed(2)),
  grouped: ofNumber((number) => grouped(String(number))),
  grouped2: ofNumber((number) => grouped(number.toFixed(2))),
};

export type Style = keyof typeof STYLES;

/** A change of letter case, or between a number and the ways to write it. */
export interface Format {
  kind: 'format';
  style: Style;
  of: Expr;
}

export const format: Operator<Format> = {
  schema: (of) => z.object({ kind: z.literal('format'), style: z.enum(Object.keys(STYLES) as Style[]), of }),
  type: ({ style }) => (['number', 'quantity', 'negative'].includes(style) ? 'number' : 'string'),
  evaluate({ style, of }, context) {
    const value = context.evaluate(of);
    return value === undefined ? undefined : STYLES[style](value);
  },
  print: ({ style, of }, print) => `${style}(${print(of)})`,
};
