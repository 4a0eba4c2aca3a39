// The conditions that hold in a request, and its numbers: all that a branch may be grown on.
import {
  type Condition,
  justFailed,
  previousShape,
  SIZES,
  type Size,
  wasSaid,
  wordsOf,
} from '../../runtime/chain/condition.js';
import type { Scene } from '../../runtime/chain/scene.js';
import { at, type Json } from '../../runtime/json.js';
import { memoize } from '../../runtime/memo.js';
import { contextFor, type Expr } from '../../runtime/operators/index.js';
import { wordBefore } from '../../runtime/operators/span.js';
import { isValue, quantityIn, tokenize, tokensOf } from '../../runtime/text/tokens.js';
import { fieldOf } from './propose/candidate.js';
import { listsOf } from './propose/lists.js';
import { proseSources } from './propose/spans.js';
import { indexOf, isDataKey, rootsOf } from './propose/values.js';

/** By their JSON text, the plainest first: of two that split alike, the first is used. */
export interface Facts {
  conditions: Map<string, Condition>;
  numbers: Map<string, { value: number; atMost(limit: number): Condition }>;
}

const LONGEST_ENUM = 6;
const MOST_WORDS = 300;
const MOST_QUANTITIES = 20;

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
  const numbers: Facts['numbers'] = new Map();
  const context = contextFor(scene);
  const measure = (expr: Expr): void => {
    const value = context.evaluate(expr);
    if (typeof value !== 'number') return;
    numbers.set(JSON.stringify(expr), { value, atMost: (limit) => ({ kind: 'atMost', value: expr, limit }) });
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
  for (const of of Object.keys(SIZES) as Size[])
    numbers.set(of, { value: SIZES[of](scene), atMost: (limit) => ({ kind: 'size', of, limit }) });
  return { conditions: new Map(conditions.map((condition) => [JSON.stringify(condition), condition])), numbers };
});
