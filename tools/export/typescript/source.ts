// Pieces of TypeScript source. Whatever goes into one stays a string, a name or a comment.
import { at, isObject, type Json } from '../../../runtime/core/json.js';
import { printable } from '../../text/layout.js';

export function comment(lines: string[], indent = ''): string[] {
  // The compiler and linters read `@` and `/` at the start of a comment as orders.
  return lines.map((line) => `${indent}// ${printable(line).replace(/^(?=\s*[@/])/, '· ')}`.trimEnd());
}

export function key(name: string): string {
  return /^[a-z_$][\w$]*$/i.test(name) && name !== 'new' ? name : JSON.stringify(name);
}

/** In a literal, `"__proto__":` would set the prototype, where a computed key is data. */
export function literal(json: string): string {
  return json.replace(/"(?:[^"\\]|\\.)*":?/g, (found) => (found === '"__proto__":' ? '["__proto__"]:' : found));
}

const TYPES: Record<string, string> = {
  string: 'string',
  number: 'number',
  integer: 'number',
  boolean: 'boolean',
  null: 'null',
};

/** The type of the values that a JSON Schema allows, or a wider one. */
export function typeOfSchema(schema: Json | undefined): string {
  if (!isObject(schema)) return 'unknown';
  const { type, properties, required, items, enum: choices, anyOf = schema.oneOf } = schema;
  if (Array.isArray(choices) && choices.length)
    return choices
      .map((choice) => (choice && typeof choice === 'object' ? 'unknown' : JSON.stringify(choice)))
      .join(' | ');
  if (Array.isArray(anyOf) && anyOf.length) return anyOf.map(typeOfSchema).join(' | ');
  if (Array.isArray(type) && type.length)
    return type.map((choice) => typeOfSchema({ ...schema, type: choice })).join(' | ');
  if (type === 'array') return `Array<${typeOfSchema(items)}>`;
  if (type !== 'object' && !properties) return String(at(TYPES, [String(type)]) ?? 'unknown');
  const fields = Object.entries(isObject(properties) ? properties : {}).map(
    ([name, field]) =>
      `${key(name)}${Array.isArray(required) && required.includes(name) ? '' : '?'}: ${typeOfSchema(field)}`,
  );
  return fields.length ? `{ ${fields.join('; ')} }` : 'Record<string, unknown>';
}
