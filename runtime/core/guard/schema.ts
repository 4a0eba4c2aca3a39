// Checks a value against a JSON Schema. The validator interprets it, since edge runtimes forbid `new Function`.

import { type Schema, Validator } from '@cfworker/json-schema';
import type { Json } from '../json.js';
import { Recent } from '../memo.js';
import { standardSchema } from './schema-dialects.js';

const VALIDATORS_KEPT = 500;
const validators = new Recent<Validator>(VALIDATORS_KEPT);

/** Nothing conforms to a schema that cannot be read. */
export function conforms(value: Json | undefined, schema: Json): boolean {
  if (value === undefined) return false;
  const text = JSON.stringify(schema);
  try {
    // The validator marks the objects of its schema, so it is given a copy.
    const validator = validators.obtain(
      text,
      () => new Validator(standardSchema(JSON.parse(text)) as Schema, '2020-12'),
    );
    return validator.validate(value).valid;
  } catch {
    return false;
  }
}
