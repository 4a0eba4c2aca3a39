// Providers take tool schemas in several dialects. The validator knows one, JSON Schema 2020-12.
import { isObject, type Json, type JsonObject, parseJson } from '../json.js';

/** The keywords that hold schemas by name, and those that hold a schema or a list of them. */
const BY_NAME = ['properties', 'patternProperties', 'dependentSchemas', 'dependencies', '$defs', 'definitions'];
const NESTED = [
  ...['items', 'prefixItems', 'additionalItems', 'unevaluatedItems', 'contains'],
  ...['additionalProperties', 'unevaluatedProperties', 'propertyNames'],
  ...['anyOf', 'oneOf', 'allOf', 'not', 'if', 'then', 'else'],
];
const BOUNDS = { exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' };

/** An escape, a class of characters, a count of repeats, or a bracket that belongs to none of those. */
const PATTERN_PART = /\\[pPu]\{[^}]*}|\\.|\[(?:\\.|[^\]\\])*]|\{\d+(?:,\d*)?}|[{}\]]/gs;
/** Within a class: an escape with the hyphens beside it, if it is one such as `\w` that cannot end a range. */
const CLASS_PART = /-?\\[dsw]-?|\\./gis;

const literal = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
const strictEscape = (part: string): string => (/^\\[^a-z\d]$/i.test(part) ? literal(part.slice(1)) : part);

function strictPart(part: string): string {
  if (part.length === 1) return literal(part);
  if (!part.startsWith('[')) return strictEscape(part);
  return part.replace(CLASS_PART, (inner) => strictEscape(inner).replaceAll('-', '\\-'));
}

/**
 * The validator reads patterns in JavaScript's Unicode mode, which refuses what Python allows, such as `\-` or `[\w-.]`.
 * Throws if the pattern still cannot be read.
 */
function standardPattern(pattern: string): string {
  const source = pattern.replaceAll('(?P<', '(?<').replace(PATTERN_PART, strictPart);
  return new RegExp(source, 'u').source;
}

function withChildrenConverted(schema: JsonObject): JsonObject {
  const entries = Object.entries(schema).map(([keyword, value]) => {
    if (NESTED.includes(keyword)) return [keyword, standardSchema(value)];
    if (keyword === 'pattern' && typeof value === 'string') return [keyword, standardPattern(value)];
    if (!BY_NAME.includes(keyword) || !isObject(value)) return [keyword, value];
    const children = Object.entries(value).map(([name, child]) => [
      keyword === 'patternProperties' ? standardPattern(name) : name,
      standardSchema(child),
    ]);
    return [keyword, Object.fromEntries(children)];
  });
  return Object.fromEntries(entries);
}

/** A schema that allows the same values. Throws if the validator would skip a part of it. */
export function standardSchema(given: Json): Json {
  if (Array.isArray(given)) return given.map(standardSchema);
  if (!isObject(given)) return given;
  if ('$dynamicRef' in given) throw new Error('a dynamic reference cannot be followed');
  // A `format` only describes a value, and models often write one more loosely.
  const { nullable, additionalItems, format, ...schema } = withChildrenConverted(given);

  // Draft 7 writes a tuple as a list of `items`.
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items;
    schema.items = additionalItems ?? true;
  }
  // Draft 4 and OpenAPI 3.0 make a bound exclusive with a flag beside it.
  for (const [exclusive, inclusive] of Object.entries(BOUNDS)) {
    const bound = schema[inclusive];
    if (schema[exclusive] === true && bound !== undefined) schema[exclusive] = bound;
    else if (typeof schema[exclusive] === 'boolean') delete schema[exclusive];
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
