// What every operator provides, and what it may read.
import * as z from 'zod';
import type { Classifier } from '../inference/classifier.js';
import type { Tagger } from '../inference/tagger.js';
import type { Json, Path, ValueType } from '../json.js';
import type { Scene } from '../messages/context.js';
import type { Expr } from './index.js';

export interface Models {
  classifiers: Record<string, Classifier>;
  taggers: Record<string, Tagger>;
}

export interface Context {
  scene: Scene;
  models: Models;
  /** The element that the nearest `map` is at. */
  item?: Json;
  /** How sure each learned model was of what it gave, by the model's name. */
  certainty: Map<string, number>;
  evaluate(expr: Expr, item?: Json): Json | undefined;
}

export interface Operator<E> {
  schema(expr: z.ZodType<Expr>): z.ZodType<E>;
  type(expr: E): ValueType;
  /** Gives nothing where there is no value, or more than one. */
  evaluate(expr: E, context: Context): Json | undefined;
  print(expr: E, print: (expr: Expr) => string): string;
}

export const pathSchema: z.ZodType<Path> = z.array(z.union([z.string(), z.int()]));
export const jsonSchema = z.custom<Json>((value) => value !== undefined);

export function printPath(path: Path): string {
  const plain = (key: string | number): boolean => typeof key === 'string' && /^[a-z_]\w*$/i.test(key);
  return path.map((key) => (plain(key) ? `.${key}` : `[${JSON.stringify(key)}]`)).join('');
}

/** All of the values, or nothing if one is missing. */
export function all(values: (Json | undefined)[] | undefined): Json[] | undefined {
  return values?.every((value) => value !== undefined) ? values : undefined;
}
