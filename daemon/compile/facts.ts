// The conditions that hold in a request, and its numbers: all that a branch may be grown on.
import { type Condition, justFailed, previousShape, wasSaid } from '../../runtime/chain/condition.js';
import type { Scene } from '../../runtime/chain/scene.js';
import { at, type Json } from '../../runtime/json.js';
import { memoize } from '../../runtime/memo.js';
import type { Expr } from '../../runtime/operators/index.js';
import { isValue, isWord, tokenize, tokensOf } from '../../runtime/text/tokens.js';
import { fieldOf } from './propose/candidate.js';
import { proseSources } from './propose/spans.js';
import { indexOf, isDataKey, rootsOf } from './propose/values.js';

/** By their JSON text, the plainest first: of two that split alike, the first is used. */
export interface Facts {
  conditions: Map<string, Condition>;
  numbers: Map<string, { expr: Expr; value: number }>;
}

const LONGEST_ENUM = 6;
const MOST_WORDS = 300;

export const factsOf: (scene: Scene) => Facts = memoize((scene: Scene) => {
  const conditions: Condition[] = justFailed(scene) ? [{ kind: 'failed' }] : [];
  const numbers: Facts['numbers'] = new Map();
  const measure = (expr: Expr, value: number): void => void numbers.set(JSON.stringify(expr), { expr, value });
  for (const root of rootsOf(scene).toReversed()) {
    const { scalars, lists } = indexOf(root.value);
    for (const [path, found] of [...scalars.values()].flat()) {
      if (path.some(isDataKey)) continue;
      const value = fieldOf(root.expr, path, found);
      const tokens = typeof found === 'string' ? tokenize(found) : [];
      if (typeof found === 'number') measure(value, found);
      else if (!tokens.some(isValue) && tokens.length <= LONGEST_ENUM)
        conditions.push({ kind: 'equals', value, to: found });
      else if (wasSaid(scene, String(found))) conditions.push({ kind: 'said', value });
    }
    for (const [path, { length }] of lists) {
      measure(
        { kind: 'aggregate', op: 'count', list: fieldOf(root.expr, path, at(root.value, path) as Json), by: [] },
        length,
      );
    }
  }
  conditions.push({ kind: 'previous', shape: previousShape(scene) });
  for (const tool of scene.tools) conditions.push({ kind: 'called', tool });
  for (const source of ['prompt', ...proseSources(scene), 'reply']) {
    const words = new Set(
      scene.passages(source).flatMap((text) =>
        tokensOf(text)
          .filter(isWord)
          .map(({ word }) => word),
      ),
    );
    for (const word of [...words].slice(0, MOST_WORDS)) conditions.push({ kind: 'mentions', source, word });
  }
  return { conditions: new Map(conditions.map((condition) => [JSON.stringify(condition), condition])), numbers };
});
