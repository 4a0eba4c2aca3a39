// Providers take tool schemas in several dialects. The validator knows one, JSON Schema 2020-12.
import { isObject, type Json, type JsonObject, parseJson } from '../json.js';

/** The keywords that hold schemas by name, and those that hold a schema or a list of them. */
const BY_NAME = ['properties', 'patternProperties', '$defs', 'definitions'];
const NESTED = ['items', 'prefixItems', 'additionalItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf', 'not'];

function withChildrenConverted(schema: JsonObject): JsonObject {
  const entries = Object.entries(schema).map(([keyword, value]) => {
    if (NESTED.includes(keyword)) return [keyword, standardSchema(value)];
    if (!BY_NAME.includes(keyword) || !isObject(value)) return [keyword, value];
    const children = Object.entries(value).map(([name, child]) => [name, standardSchema(child)]);
    return [keyword, Object.fromEntries(children)];
  });
  return Object.fromEntries(entries);
}

/** A schema that allows the same values. */
export function standardSchema(given: Json): Json {
  if (Array.isArray(given)) return given.map(standardSchema);
  if (!isObject(given)) return given;
  const { nullable, additionalItems, ...schema } = withChildrenConverted(given);

  // Draft 7 writes a tuple as a list of `items`.
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items;
    schema.items = additionalItems ?? true;
  }
  // Gemini writes the members of every enum as text.
  if (Array.isArray(schema.enum) && ['integer', 'number', 'boolean'].includes(String(schema.type))) {
    schema.enum = schema.enum.map((member) => (typeof member === 'string' ? (parseJson(member) ?? member) : member));
  }
  if (nullable !== true) return schema;
  // OpenAPI's `nullable` allows null, whatever the other keywords say. References must still find their definitions.
  const { $defs = {}, definitions = {}, ...rest } = schema;
  return { $defs, definitions, anyOf: [{ type: 'null' }, rest] };
}

/** Python allows escapes such as `\-` anywhere, which JavaScript takes only outside its Unicode mode. */
export function lenientRegExp(pattern: string, flags: string): RegExp {
  const source = pattern.replaceAll('(?P<', '(?<');
  try {
    return new RegExp(source, flags);
  } catch {
    // Outside that mode, these escapes would stand for plain letters.
    if (/\\[AZpP]/.test(source)) throw new Error('the pattern cannot be read');
    return new RegExp(source);
  }
}
