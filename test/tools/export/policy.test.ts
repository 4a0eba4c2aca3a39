import { expect, test } from 'vitest';
import { budgetOf, mayServe, policyFor } from '../../../runtime/core/policy.js';
import { policyOf } from '../../../tools/export/typescript/module.js';

const tools = ['stock', 'refund'].map((name) => ({ name, description: '', schema: {} }));
const exported = (config) =>
  policyFor(policyOf({ version: { agent: 'shop', tools } }, config, ['stock', 'refund']), '');

test('exported code keeps the budget of a declared read', () => {
  const declared = { tools: { stock: { effect: 'read' } } };
  expect(budgetOf(exported(declared), 'stock')).toBe(0.2);
  expect(budgetOf(exported({ ...declared, budget: { read: 0.05 } }), 'stock')).toBe(0.05);
});

test('exported code does not serve a tool whose limits stand under a misspelt name', () => {
  const limited = (name) => exported({ serveWrites: true, tools: { [name]: { limits: { amount: { max: 5 } } } } });
  expect([mayServe(limited('refund'), 'refund'), mayServe(limited('refnud'), 'refund')]).toEqual([true, false]);
});
