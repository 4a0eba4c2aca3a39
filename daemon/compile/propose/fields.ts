// Proposes fields of structured input, and ways to pick the list element that holds them.
import type { Scene } from '../../../runtime/chain/scene.js';
import { at, isObject, isScalar, type Json, type Path, type Scalar } from '../../../runtime/json.js';
import type { Expr } from '../../../runtime/operators/index.js';
import { isValue, tokenize } from '../../../runtime/text/tokens.js';
import { type Candidate, fieldOf, formatted, ITEM, type Place } from './candidate.js';
import { spansFor } from './spans.js';
import { indexOf, isDataKey, likeness, listIn, type Root, rootsOf } from './values.js';

const MOST_PATHS = 4;
const MOST_KEYS = 3;
const MOST_SIBLINGS = 12;

/** Fields that can be named without choosing from a list. */
function plainFields(scene: Scene, value: Scalar): Candidate[] {
  return rootsOf(scene).flatMap((root) =>
    (indexOf(root.value).scalars.get(likeness(value)) ?? [])
      .filter(([path]) => !path.some(isDataKey))
      .flatMap(([path, found]) => formatted({ expr: fieldOf(root.expr, path, found), cost: root.cost }, found, value)),
  );
}

/** What a list's element could be matched against: the same value elsewhere, or a word that is no one's id. */
function keysFor(scene: Scene, value: Scalar): Candidate[] {
  const known = typeof value === 'string' && value ? [...plainFields(scene, value), ...spansFor(scene, value)] : [];
  const tokens = tokenize(String(value));
  const plain = typeof value === 'boolean' || (tokens.length <= 2 && !tokens.some(isValue));
  const constant: Candidate[] = plain ? [{ expr: { kind: 'const', value }, cost: 1.5 }] : [];
  return [...known.sort((a, b) => a.cost - b.cost).slice(0, MOST_KEYS), ...constant];
}

function pickers(scene: Scene, list: Expr, items: Json[], item: Json): Candidate[] {
  const found: Candidate[] =
    items.length === 1 ? [{ expr: { kind: 'aggregate', op: 'only', list, by: [] }, cost: 0.5 }] : [];
  const siblings = isObject(item) ? Object.entries(item).slice(0, MOST_SIBLINGS) : [];
  for (const [name, value] of isScalar(item) ? [[undefined, item] as const] : siblings) {
    if (!isScalar(value)) continue;
    const path = name === undefined ? [] : [name];
    for (const { expr, cost } of path.length ? keysFor(scene, value) : []) {
      found.push({ expr: { kind: 'match', list, path, value: expr }, cost });
    }
    if (typeof value !== 'number' && !/^\d{4}-\d\d/.test(String(value))) continue;
    for (const op of ['min', 'max'] as const) found.push({ expr: { kind: 'aggregate', op, list, by: path }, cost: 2 });
  }
  return found;
}

/** The ways to reach `path` in a root, with each list on the way entered by position or by a picker. */
function reach(scene: Scene, root: Root, path: Path): Candidate[] {
  const value = at(root.value, path) as Json;
  const last = path.findLastIndex(isDataKey);
  if (last < 0) return [{ expr: fieldOf(root.expr, path, value), cost: root.cost }];
  const [outer, key, rest] = [path.slice(0, last), path[last], path.slice(last + 1)];
  const items = listIn(at(root.value, outer));
  if (!items) return [];
  const positions = typeof key !== 'number' ? [] : key === items.length - 1 ? [key, -1] : [key];
  return reach(scene, root, outer)
    .sort((a, b) => a.cost - b.cost)
    .slice(0, MOST_PATHS)
    .flatMap(({ expr: list, cost }) => [
      ...positions.map((position) => ({ expr: fieldOf(list, [position, ...rest], value), cost: cost + 1 })),
      ...pickers(scene, list, items, at(root.value, path.slice(0, last + 1)) as Json).map((picker) => ({
        expr: fieldOf(picker.expr, rest, value),
        cost: cost + picker.cost,
      })),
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
          formatted(way, found, value),
        ),
      ),
  );
}
