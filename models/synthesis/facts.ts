// The conditions that hold in a request, and its numbers: all that a branch may be grown on.
import {
  type Condition,
  justFailed,
  previousShape,
  SIZES,
  type Size,
  wasSaid,
  wordsOf,
} from '../../runtime/core/chain/condition.js';
import { at, type Json } from '../../runtime/core/json.js';
import { memoize } from '../../runtime/core/memo.js';
import type { Scene } from '../../runtime/core/messages/context.js';
import { contextFor, type Expr } from '../../runtime/core/operators/index.js';
import { wordBefore } from '../../runtime/core/operators/span.js';
import { isValue, quantityIn, tokenize, tokensOf } from '../../runtime/core/text/tokens.js';
import { interner } from '../intern.js';
import { fieldOf } from './propose/candidate.js';
import { listsOf } from './propose/lists.js';
import { proseSources } from './propose/spans.js';
import { indexOf, isDataKey, rootsOf } from './propose/values.js';

/** The plainest first: of two that split alike, the first is used. A `key` is the same for the same thing in any case. */
export interface Facts {
  conditions: { key: string; condition: Condition }[];
  numbers: { key: string; value: number; atMost(limit: number): Condition }[];
}

const LONGEST_ENUM = 6;
const MOST_WORDS = 300;
const MOST_QUANTITIES = 20;

const sharedCondition = interner<Facts['conditions'][number]>();
const sharedScale = interner<Omit<Facts['numbers'][number], 'value'>>();

function numberOf(expr: Expr, value: number): Facts['numbers'][number] {
  const key = JSON.stringify(expr);
  return { value, ...sharedScale(key, { key, atMost: (limit) => ({ kind: 'atMost', value: expr, limit }) }) };
}

const sizeOf = (of: Size, value: number): Facts['numbers'][number] => ({
  value,
  ...sharedScale(of, { key: of, atMost: (limit) => ({ kind: 'size', of, limit }) }),
});

/** The numbers in running text, each by the word before it. */
function quantitiesIn(scene: Scene, source: string): Expr[] {
  return scene.passages(source).flatMap((passage) => {
    const tokens = tokensOf(passage);
    const places = [...tokens.keys()].filter((index) => quantityIn(tokens[index]?.text ?? '') !== undefined);
    return places.slice(0, MOST_QUANTITIES).map(
      (index): Expr => ({
        kind: 'format',
        style: 'quantity',
        of: { kind: 'span', source, shape: tokens[index]?.shapes.at(-1), before: wordBefore(tokens, index, true) },
      }),
    );
  });
}

export const factsOf: (scene: Scene) => Facts = memoize((scene: Scene) => {
  const conditions: Condition[] = justFailed(scene) ? [{ kind: 'failed' }] : [];
  const numbers: Facts['numbers'] = [];
  const context = contextFor(scene);
  const measure = (expr: Expr): void => {
    const value = context.evaluate(expr);
    if (typeof value === 'number') numbers.push(numberOf(expr, value));
  };
  for (const root of rootsOf(scene).toReversed()) {
    const { scalars, lists } = indexOf(root.value);
    for (const [path, found] of [...scalars.values()].flat()) {
      if (path.some(isDataKey)) continue;
      const value = fieldOf(root.expr, path, found);
      const tokens = typeof found === 'string' ? tokenize(found) : [];
      if (typeof found === 'number') measure(value);
      else if (tokens.length <= LONGEST_ENUM && !tokens.some(isValue))
        conditions.push({ kind: 'equals', value, to: found });
      else measure({ kind: 'format', style: 'quantity', of: value });
      if (wasSaid(scene, found)) conditions.push({ kind: 'said', value });
    }
    for (const [path] of lists) {
      measure({ kind: 'aggregate', op: 'count', list: fieldOf(root.expr, path, at(root.value, path) as Json), by: [] });
    }
  }
  for (const { expr, value } of listsOf(scene))
    if (wasSaid(scene, value)) conditions.push({ kind: 'said', value: expr });
  conditions.push({ kind: 'previous', shape: previousShape(scene) });
  for (const tool of scene.tools) conditions.push({ kind: 'called', tool });
  const given = ['prompt', ...proseSources(scene), 'message'];
  for (const source of given) quantitiesIn(scene, source).forEach(measure);
  for (const source of [...given, 'messages', 'reply']) {
    for (const passage of scene.passages(source)) {
      for (const word of [...wordsOf(passage)].slice(0, MOST_WORDS))
        conditions.push({ kind: 'mentions', source, word });
    }
  }
  for (const of of Object.keys(SIZES) as Size[]) numbers.push(sizeOf(of, SIZES[of](scene)));
  const distinct = new Map(conditions.map((condition) => [JSON.stringify(condition), condition]));
  return {
    conditions: Array.from(distinct, ([key, condition]) => sharedCondition(key, { key, condition })),
    numbers: [...new Map(numbers.map((number) => [number.key, number])).values()],
  };
});
