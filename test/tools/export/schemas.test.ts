import { expect, test } from 'vitest';
import { Ajv2020 } from '../../../runtime/exported/schema-interpreter.js';

const object = (field: object, more = {}) => ({ type: 'object', properties: { a: field }, required: ['a'], ...more });

test.each([
  [object({ type: 'string', format: 'date-time' }), { a: 'noon' }, { a: 1 }],
  [object({ type: 'string', nullable: true }), { a: null }, {}],
  [object({ $ref: '#/$defs/n' }, { $defs: { n: { type: 'integer', minimum: 2 } } }), { a: 2 }, { a: 1 }],
  [object({ enum: ['x'] }, { additionalProperties: false }), { a: 'x' }, { a: 'x', b: 1 }],
  [object({ properties: { format: { type: 'string' } } }), { a: { format: 'x' } }, { a: { format: 1 } }],
  [object({ anyOf: [{ const: 1 }, { pattern: '^a', type: 'string' }] }), { a: 'ab' }, { a: 'b' }],
])('without Ajv, %j is read as the guard reads it', (schema, fitting, unfitting) => {
  const validate = new Ajv2020().compile(schema);
  expect([validate(fitting), validate(unfitting)]).toEqual([true, false]);
});

test('nothing fits a reference that leads nowhere', () => {
  expect(new Ajv2020().compile(object({ $ref: '#/none' }))({ a: 1 })).toBe(false);
});
