// Takes the place of Ajv in the bundles for other platforms. Ajv compiles a schema with `new Function`, which edge
// runtimes forbid. This has the one method of Ajv that the guard calls.

import { Validator } from '@cfworker/json-schema';
import { isObject } from '../core/json.js';

/** As the guard sets it up, Ajv leaves formats unchecked, and knows OpenAPI's `nullable`. */
function asAjvReadsIt(key: string, value: unknown): unknown {
  if (key === 'format' && typeof value === 'string') return undefined;
  if (isObject(value) && value.nullable === true && value.type) return { ...value, type: [value.type, 'null'].flat() };
  return value;
}

export class Ajv2020 {
  compile(schema: object): (value: unknown) => boolean {
    const validator = new Validator(JSON.parse(JSON.stringify(schema), asAjvReadsIt), '2020-12');
    return (value) => {
      try {
        return validator.validate(value).valid;
      } catch {
        // A reference that leads nowhere, or a pattern that is none, shows only now.
        return false;
      }
    };
  }
}
