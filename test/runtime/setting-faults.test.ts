import { expect, test } from 'vitest';
import { brokenLimit } from '../../runtime/core/guard/fit.js';
import { policyFor } from '../../runtime/core/policy.js';
import { lookalikesOf, settingFault } from '../../runtime/core/setting-faults.js';

const schema = {
  type: 'object',
  properties: {
    amount: { type: 'integer' },
    lines: { type: 'array', items: { properties: { count: {} } } },
    payment: { anyOf: [{ $ref: '#/$defs/Payment' }, { type: 'null' }] },
    extra: { type: 'object' },
  },
  $defs: { Payment: { type: 'object', properties: { currency: { type: 'string' } } } },
};
const tools = [{ name: 'refund_order', schema }, { name: 'get_order' }];
const fault = (config, called = 'refund_order', lookalikes = []) =>
  settingFault(config, { agent: 'billing-1', tools, lookalikes }, [called]);
const limiting = (limits) => ({ tools: { refund_order: { limits } } });
const DENIED = { serve: false };

test.each([
  [{ amont: { max: 5 } }, /limits\.amont: refund_order has no such argument \(the nearest is amount\)/],
  [{ 'payment.curency': { oneOf: ['EUR'] } }, /the nearest is currency/],
  [{ 'lines.count': { max: 5 } }, /no such argument/],
  [{ amount: {} }, /no min, max or oneOf/],
  [{ amount: { min: 5, max: 1 } }, /no value is within/],
  [{ amount: { oneOf: ['5'] } }, /type/],
  [{ lines: { max: 5 } }, /no number/],
])('the limits %j are at fault', (limits, cause) => expect(fault(limiting(limits))).toMatch(cause));

test('sound limits are no fault, and a call that leaves a limited argument out breaks its limit', () => {
  const config = limiting({ amount: { oneOf: [5] }, 'payment.currency': { oneOf: ['EUR'] }, 'extra.fee': { max: 1 } });
  expect(fault(config)).toBeUndefined();
  const call = { id: 'c', name: 'refund_order', args: { amount: 5, payment: { currency: 'EUR' } } };
  expect(brokenLimit(call, policyFor(config, ''))).toBe('extra.fee');
});

test.each([
  'refnud_order',
  'refund_orders',
  'refundOrder',
  'Refund-Order ',
  'order_refund',
  'refund',
  'shop__refund_order',
])('a restriction under %j holds back refund_order alone', (name) => {
  for (const config of [{ tools: { [name]: DENIED } }, { agents: { 'billing-1': { tools: { [name]: DENIED } } } }]) {
    expect(fault(config)).toContain(`tools.${name}: no tool has this name (the nearest is refund_order)`);
    expect(fault(config, 'get_order')).toBeUndefined();
  }
});

test('a far name, a permission and the real name of another tool hold nothing back', () => {
  const offered = new Map([
    ['billing-1', tools],
    ['depot', [{ name: 'refund_orders' }]],
  ]);
  const config = { tools: { cancel_order: DENIED, refnud_order: { serve: true }, refund_orders: DENIED } };
  expect(fault(config)).toContain('refund_orders');
  expect(fault(config, 'refund_order', lookalikesOf('billing-1', offered))).toBeUndefined();
});

test('a restriction under a misspelt agent holds the agent back, and one under another number does not', () => {
  expect(fault({ agents: { 'biling-1': DENIED } })).toContain('the nearest is billing-1');
  expect(fault({ agents: { 'billing-2': DENIED, 'biling-1': { serveWrites: true } } })).toBeUndefined();
});
