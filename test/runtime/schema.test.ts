import { expect, test } from 'vitest';
import { conforms } from '../../runtime/core/guard/schema.js';

const object = (field: object, more = {}) => ({ type: 'object', properties: { a: field }, required: ['a'], ...more });

test.each([
  [object({ type: 'string', format: 'date-time' }), { a: 'noon' }, { a: 1 }],
  [{ contains: { type: 'string', format: 'email' } }, ['nobody'], [1]],
  [object({ type: 'string', nullable: true }), { a: null }, {}],
  [object({ $ref: '#/$defs/n' }, { $defs: { n: { type: 'integer', minimum: 2 } } }), { a: 2 }, { a: 1 }],
  [object({ enum: ['x'] }, { additionalProperties: false }), { a: 'x' }, { a: 'x', b: 1 }],
  [{ properties: { format: { type: 'string' }, pattern: { type: 'number' } } }, { format: 'x' }, { format: 1 }],
  [{ const: { format: 'pdf' } }, { format: 'pdf' }, {}],
  [{ type: 'number', minimum: 0, exclusiveMinimum: true }, 0.5, 0],
  [{ type: 'number', maximum: 5, exclusiveMaximum: false }, 5, 6],
  [{ multipleOf: 0.01 }, 19.99, 19.995],
  [{ required: ['constructor'] }, { constructor: 1 }, {}],
  [{ patternProperties: { '^x\\-': { type: 'number' } } }, { 'x-a': 1 }, { 'x-a': '1' }],
])('%j takes %j and refuses %j', (schema, fitting, unfitting) => {
  expect([conforms(fitting, schema), conforms(unfitting, schema)]).toEqual([true, false]);
});

test.each([
  [String.raw`^A\-\d{2,3}$`, 'A-12', 'A-1'],
  [String.raw`^[\w-.]+\@[a-z\-\_]+$`, 'a.b-c@d_e', 'a b@c'],
  [String.raw`^[\d-\s]+$`, '1- 2', '1a'],
  [String.raw`^(?P<name>\p{L}+)$`, 'Zoë', 'Zo3'],
  [String.raw`^{\w+}]$`, '{a}]', 'a'],
  [String.raw`^a\\-[^\]/]\.$`, 'a\\-b.', 'a\\-].'],
])('the pattern %s takes %s and refuses %s', (pattern, fitting, unfitting) => {
  expect([conforms(fitting, { pattern }), conforms(unfitting, { pattern })]).toEqual([true, false]);
});

test.each([{ $ref: '#/none' }, { $dynamicRef: '#node' }, { pattern: '\\AA' }, { not: { pattern: '(' } }])(
  'nothing conforms to %j, which cannot be read',
  (schema) => {
    expect(conforms('AA', schema)).toBe(false);
  },
);
