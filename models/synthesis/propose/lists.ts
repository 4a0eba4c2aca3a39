// Proposes whole lists, and what can be computed from one: its count, its sum and its text.

import { at, isObject, isScalar, type Json } from '../../../runtime/core/json.js';
import { memoize } from '../../../runtime/core/memo.js';
import type { Scene } from '../../../runtime/core/messages/context.js';
import { contextFor, type Expr } from '../../../runtime/core/operators/index.js';
import { type Candidate, fieldOf, ITEM } from './candidate.js';
import { AT_HAND, indexOf, rootsOf } from './values.js';

export interface Valued extends Candidate {
  value: Json;
}

const MOST_COLUMNS = 12;
const LONGEST_JOINED = 50;
const SEPARATORS = [
  [', ', ', '],
  [', ', ' and '],
  [', ', ', and '],
  [', ', ' or '],
  ['; ', '; '],
  [',', ','],
  ['\n', '\n'],
  ['\n- ', '\n- '],
] as const;

function valued(scene: Scene, candidates: Candidate[]): Valued[] {
  const context = contextFor(scene);
  return candidates.flatMap((candidate) => {
    const value = context.evaluate(candidate.expr);
    return value === undefined ? [] : [{ ...candidate, value }];
  });
}

/** Each list in the request, and each column of a list of objects. */
export const listsOf: (scene: Scene) => Valued[] = memoize((scene: Scene) => {
  const found: Candidate[] = [];
  for (const root of rootsOf(scene)) {
    for (const [path, [first]] of indexOf(root.value).lists) {
      const list = fieldOf(root.expr, path, at(root.value, path) as Json);
      found.push({ expr: list, cost: root.cost });
      for (const [name, value] of Object.entries(isObject(first) ? first : {}).slice(0, MOST_COLUMNS)) {
        if (isScalar(value))
          found.push({ expr: { kind: 'map', list, body: fieldOf(ITEM, [name], value) }, cost: root.cost + 0.5 });
      }
    }
  }
  return valued(scene, found);
}, AT_HAND);

function derived(derive: (list: Expr, items: Json[]) => Expr[]): (scene: Scene) => Valued[] {
  return memoize(
    (scene: Scene) =>
      valued(
        scene,
        listsOf(scene).flatMap(({ expr, cost, value }) =>
          derive(expr, Array.isArray(value) ? value : []).map((made, rank) => ({
            expr: made,
            cost: cost + 0.7 + rank / 20,
          })),
        ),
      ),
    AT_HAND,
  );
}

export const sortedListsOf = derived((list) => [{ kind: 'aggregate', op: 'sort', list, by: [] }]);

export const totalsOf = derived((list) =>
  (list.kind === 'map' ? (['sum'] as const) : (['count', 'sum'] as const)).map((op) => ({
    kind: 'aggregate',
    op,
    list,
    by: [],
  })),
);

export const joinsOf = derived((list, items) =>
  items.length > LONGEST_JOINED || !isScalar(items[0])
    ? []
    : SEPARATORS.map(([separator, last]) => ({ kind: 'join', list, separator, last })),
);
