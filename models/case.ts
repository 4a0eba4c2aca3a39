// What the compiler learns from.

import { digest } from '../runtime/core/json.js';
import type { Scene } from '../runtime/core/messages/context.js';
import type { Turn } from '../runtime/core/messages/message.js';

/** A live or audited step: a request, and what the model answered. */
export interface Case {
  seq: number;
  run: string;
  /** The same for runs that open with the same input. */
  opening: string;
  /** The same for runs whose whole input is the same when they first come to this chain. */
  task: string;
  /** How many steps it stands for. */
  weight: number;
  scene: Scene;
  turn: Turn;
  /** The `turnKey` of `turn`. */
  key: string;
}

export function countTasks(cases: Iterable<{ task: string }>): number {
  return new Set(Array.from(cases, ({ task }) => task)).size;
}

export function countOpenings(cases: Case[]): number {
  return new Set(cases.map(({ opening }) => opening)).size;
}

/** An agent that always opens alike still meets different results, and each is a test of its own. */
export function assignTasks(cases: Case[]): Case[] {
  const tasks = new Map<string, string>();
  for (const one of cases) {
    const { said, exchanges } = one.scene;
    const input = (): string => JSON.stringify([said, exchanges.map(({ result }) => result?.text)]);
    one.task = tasks.get(one.run) ?? digest(one.opening + input());
    tasks.set(one.run, one.task);
  }
  return cases;
}

/** The item with the highest score; of equals, the first. */
export function best<T>(items: Iterable<T>, score: (item: T) => number): T | undefined {
  let [found, highest]: [T | undefined, number] = [undefined, -Infinity];
  for (const item of items) {
    const points = score(item);
    if (points > highest) [found, highest] = [item, points];
  }
  return found;
}
