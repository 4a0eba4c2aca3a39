// Proposes fields of structured input, and ways to pick the list element that holds them.

import { at, isObject, isScalar, type Json, type Path, type Scalar } from '../../../runtime/core/json.js';
import { memoizeWithin } from '../../../runtime/core/memo.js';
import type { Scene } from '../../../runtime/core/messages/context.js';
import { contextFor, type Expr } from '../../../runtime/core/operators/index.js';
import { isValue, tokenize } from '../../../runtime/core/text/tokens.js';
import { type Candidate, fieldOf, formatted, ITEM, type Place } from './candidate.js';
import { spansFor } from './spans.js';
import { AT_HAND, indexOf, isDataKey, likeness, listIn, type Root, rootsOf } from './values.js';

const MOST_PATHS = 4;
const MOST_LISTS = 3;
const MOST_KEYS = 3;
const MOST_PICKERS = 12;
const MOST_SIBLINGS = 12;

/** Fields that can be named without choosing from a list. */
function plainFields(scene: Scene, value: Scalar): Candidate[] {
  return rootsOf(scene).flatMap((root) =>
    (indexOf(root.value).scalars.get(likeness(value)) ?? [])
      .filter(([path]) => !path.some(isDataKey))
      .flatMap(([path, found]) => formatted({ expr: fieldOf(root.expr, path, found), cost: root.cost }, found, value)),
  );
}

const cheapest = (candidates: Candidate[], most: number): Candidate[] =>
  candidates.sort((a, b) => a.cost - b.cost).slice(0, most);

/** What a list's element could be matched against: the same value elsewhere, or a word that is no one's id. */
const keysFor = memoizeWithin(
  (value) => value,
  (scene: Scene, value: Scalar): Candidate[] => {
    const known = typeof value === 'string' && value ? [...plainFields(scene, value), ...spansFor(scene, value)] : [];
    const tokens = tokenize(String(value));
    const plain = typeof value === 'boolean' || (tokens.length <= 2 && !tokens.some(isValue));
    const constant: Candidate[] = plain ? [{ expr: { kind: 'const', value }, cost: 1.5 }] : [];
    return [...cheapest(known, MOST_KEYS), ...constant];
  },
  AT_HAND,
);

/** The ways to pick one item, each as a function of the list. */
const pickers = memoizeWithin(
  (_, item) => item,
  (items: Json[], scene: Scene, item: Json): { pick(list: Expr): Expr; cost: number }[] => {
    const found: ReturnType<typeof pickers> = [];
    const add = (cost: number, pick: (list: Expr) => Expr): void => {
      if (contextFor(scene).evaluate(pick({ kind: 'const', value: items })) === item) found.push({ pick, cost });
    };
    add(0.5, (list) => ({ kind: 'aggregate', op: 'only', list, by: [] }));
    const siblings = isObject(item) ? Object.entries(item).slice(0, MOST_SIBLINGS) : [];
    for (const [name, value] of isScalar(item) ? [[undefined, item] as const] : siblings) {
      if (!isScalar(value)) continue;
      const path = name === undefined ? [] : [name];
      for (const { expr, cost } of path.length ? keysFor(scene, value) : [])
        add(cost, (list) => ({ kind: 'match', list, path, value: expr }));
      if (typeof value !== 'number' && !/^\d{4}-\d\d/.test(String(value))) continue;
      for (const op of ['min', 'max'] as const) add(2, (list) => ({ kind: 'aggregate', op, list, by: path }));
    }
    return found.sort((a, b) => a.cost - b.cost).slice(0, MOST_PICKERS);
  },
  AT_HAND,
);

/** The ways to reach `path` in a root, with each list on the way entered by position or by a picker. */
function reach(scene: Scene, root: Root, path: Path): Candidate[] {
  const value = at(root.value, path) as Json;
  const last = path.findLastIndex(isDataKey);
  if (last < 0) return [{ expr: fieldOf(root.expr, path, value), cost: root.cost }];
  const [outer, key, rest] = [path.slice(0, last), path[last], path.slice(last + 1)];
  const items = listIn(at(root.value, outer));
  if (!items) return [];
  const positions = typeof key !== 'number' ? [] : key === items.length - 1 ? [key, -1] : [key];
  const picks = pickers(items, scene, at(root.value, path.slice(0, last + 1)) as Json);
  return cheapest(reach(scene, root, outer), MOST_LISTS).flatMap(({ expr: list, cost }) => [
    ...positions.map((position) => ({ expr: fieldOf(list, [position, ...rest], value), cost: cost + 1 })),
    ...picks.map((picker) => ({ expr: fieldOf(picker.pick(list), rest, value), cost: cost + picker.cost })),
  ]);
}

function loopOver(root: Root, path: Path, value: Scalar, place: Place | undefined): Candidate[] {
  const index = path.findIndex(isDataKey);
  if (!place || index < 0 || path.findLastIndex(isDataKey) !== index) return [];
  const [outer, rest] = [path.slice(0, index), path.slice(index + 1)];
  const whole = fieldOf(root.expr, outer, at(root.value, outer) as Json);
  const list: Expr = rest.length ? { kind: 'map', list: whole, body: fieldOf(ITEM, rest, value) } : whole;
  return [{ expr: { kind: 'next', list, ...place }, cost: root.cost + 0.6 }];
}

export function fieldsFor(scene: Scene, value: Scalar, place?: Place): Candidate[] {
  return rootsOf(scene).flatMap((root) =>
    (indexOf(root.value).scalars.get(likeness(value)) ?? [])
      .slice(0, MOST_PATHS)
      .flatMap(([path, found]) =>
        [...reach(scene, root, path), ...loopOver(root, path, found, place)].flatMap((way) =>
          found === value && path.some(isDataKey) ? [way] : formatted(way, found, value),
        ),
      ),
  );
}
