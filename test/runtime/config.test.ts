import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { effectOf, policyFor, poolOf } from '../../runtime/core/policy.js';
import { readConfig } from '../../runtime/shim/config-file.js';
import { tempHome } from './kit.js';

function read(content: string | Buffer) {
  const { config } = tempHome();
  writeFileSync(config, content);
  return readConfig(config);
}

test('no file and an empty one give the defaults', () => {
  expect([readConfig(tempHome().config), read(' \n')]).toEqual([{}, {}]);
  expect(policyFor({}, 'any')).toMatchObject({
    budget: { read: 0.05, write: 0.01, reply: 0.01 },
    audit: { read: 0.03, write: 0.1, reply: 0.03 },
    serveWrites: false,
  });
});

test('a key may come again in another object, or inside a string', () => {
  const config = { tools: { a: { serve: true }, b: { serve: false } }, serve: true, wordings: { a: '"a": {{ "a":' } };
  expect(read(JSON.stringify(config))).toEqual(config);
});

test('a file saved on Windows is read', () => {
  expect(read('\ufeff{\r\n\t"serveWrites": true\r\n}\r\n')).toEqual({ serveWrites: true });
});

test.each<[string | Buffer, RegExp]>([
  ['{"serveWrite": true}', /"serveWrite"/],
  ['{"serveWrites": "false"}', /serveWrites: .*boolean/],
  ['{"budget": {"read": 5}}', /budget\.read/],
  ['{"agents": {"a": {"tools": {"t": {"effect": "none"}}}}}', /agents\.a\.tools\.t\.effect/],
  ['{"tools": {"a": {"serve": false}}, "tools": {}}', /: tools: the key is given twice/],
  [
    '{"tools": {"a": {"prose": ["}"], "serve": false, "s\\u0065rve" : true}}}',
    /tools\.a\.serve: the key is given twice/,
  ],
  ['{"version": 2}', /version: this release reads version 1/],
  ['{"serveWrites": true,}', /not readable as JSON/],
  ['```json\n{}\n```', /^.*not readable as JSON.*$/],
  [Buffer.from('\ufeff{}', 'utf16le'), /UTF-8/],
])('%s is refused, with the cause', (content, cause) => {
  expect(() => read(content)).toThrow(cause);
});

test('an agent overrides key by key', () => {
  const config = {
    budget: { read: 0.1, write: 0.02 },
    tools: { refund: { serve: true, budget: 0.005, limits: { amount: { max: 100 } } } },
    agents: { night: { budget: { read: 0.2 }, tools: { refund: { serve: false, limits: { fee: { max: 1 } } } } } },
  };
  const policy = policyFor(config, 'night');
  expect(policy.budget).toEqual({ read: 0.2, write: 0.02, reply: 0.01 });
  const limits = { amount: { max: 100 }, fee: { max: 1 } };
  expect(policy.tool('refund')).toEqual({ serve: false, budget: 0.005, limits });
  expect(policyFor(config, 'constructor').tool('refund')).toEqual(config.tools.refund);
});

test.each([
  [[], { name: 'reply', kind: 'reply', budget: 0.01 }],
  [['get_order'], { name: 'read', kind: 'read', budget: 0.05 }],
  [['get_order', 'ship'], { name: 'write', kind: 'write', budget: 0.01 }],
  [['get_order', 'refund'], { name: 'tool refund', kind: 'write', budget: 0.001 }],
])('the pool of %j', (tools, pool) => {
  expect(poolOf(policyFor({ tools: { refund: { budget: 0.001 } } }, ''), tools)).toEqual(pool);
});

test('declared reads have a pool and a budget of their own, unless the config gives one for all reads', () => {
  const tools = { stock: { effect: 'read' } };
  const pools = (config) =>
    [['stock'], ['get_order'], ['transfer_to_billing_agent'], ['stock', 'get_order']].map((called) => {
      const { name, budget } = poolOf(policyFor(config, 'shop'), called);
      return `${name} ${budget}`;
    });
  expect(pools({ tools })).toEqual(['declared read 0.2', 'read 0.05', 'read 0.05', 'read 0.05']);
  expect(pools({ tools, budget: { read: 0.02 } })).toEqual(Array(4).fill('read 0.02'));
  expect(pools({ tools, agents: { shop: { budget: { read: 0.3 } } } })).toEqual(Array(4).fill('read 0.3'));
});

test.each(['get_order', 'crm__findUser', 'orders.list', 'look_up_price', 'transfer_to_billing_agent'])(
  '%s is a read',
  (name) => expect(effectOf(policyFor({}, ''), name)).toBe('read'),
);

test.each([
  'get_or_create_user',
  'check_out',
  'findAndDelete',
  'find_replace',
  'list_append',
  'getaway',
  'query_sql',
  'transfer_to_human_agent',
  'transfer_to_savings',
])('%s is a write', (name) => expect(effectOf(policyFor({}, ''), name)).toBe('write'));
