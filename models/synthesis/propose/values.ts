// Indexes the structured parts of a request: results, earlier arguments, a JSON message and the prompt's holes.

import { append } from '../../../runtime/core/group.js';
import { elements, isObject, isScalar, type Json, type Path, type Scalar, walk } from '../../../runtime/core/json.js';
import { memoize } from '../../../runtime/core/memo.js';
import type { Scene } from '../../../runtime/core/messages/context.js';
import { contextFor, type Expr } from '../../../runtime/core/operators/index.js';
import { numberIn } from '../../../runtime/core/text/tokens.js';
import type { Candidate } from './candidate.js';

export interface Root extends Candidate {
  value: Json[] | Record<string, Json>;
}

interface Index {
  /** By `likeness`. */
  scalars: Map<string, [Path, Scalar][]>;
  lists: [Path, Json[]][];
}

const MOST_PARTS = 5000;
/** What proposals are made from is many times the size of a case, so it is kept for only so many things at a time. */
export const AT_HAND = 64;

/** The same for values that differ only in format. */
export function likeness(value: Scalar): string {
  return String(typeof value === 'string' ? (numberIn(value) ?? value.toLowerCase()) : value).replace(/^-/, '');
}

/** Whether a key is data, such as an id, and not the name of a field. */
export function isDataKey(key: string | number): boolean {
  return typeof key === 'number' || /\d{3}|@/.test(key);
}

/** The elements of a list, or of an object that is keyed by id. */
export function listIn(value: Json | undefined): Json[] | undefined {
  const keys = isObject(value) ? Object.keys(value) : [];
  return Array.isArray(value) || (keys.length && keys.every(isDataKey)) ? elements(value) : undefined;
}

export const indexOf: (value: Root['value']) => Index = memoize((value: Root['value']) => {
  const index: Index = { scalars: new Map(), lists: [] };
  for (const [path, part] of walk(value).slice(0, MOST_PARTS)) {
    const list = listIn(part);
    if (isScalar(part)) append(index.scalars, likeness(part), [path, part]);
    else if (list && !path.some(isDataKey)) index.lists.push([path, list]);
  }
  return index;
}, AT_HAND);

export const rootsOf: (scene: Scene) => Root[] = memoize((scene: Scene) => {
  const inputs: Candidate[] = [
    { expr: { kind: 'input', from: 'message' }, cost: 1 },
    { expr: { kind: 'input', from: 'prompt' }, cost: 1.2 },
  ];
  for (const tool of scene.tools) {
    const input = (from: 'result' | 'results' | 'call' | 'calls'): Expr => ({ kind: 'input', from, tool });
    inputs.push({ expr: input('result'), cost: 1 }, { expr: input('call'), cost: 1.1 });
    inputs.push({ expr: input('results'), cost: 2 }, { expr: input('calls'), cost: 2.1 });
  }
  const context = contextFor(scene);
  return inputs.flatMap((input) => {
    const value = context.evaluate(input.expr);
    return typeof value === 'object' && value ? [{ ...input, value }] : [];
  });
}, AT_HAND);
