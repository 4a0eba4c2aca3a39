import { expect, test } from 'vitest';
import { configSchema } from '../../../runtime/core/config.js';
import { policyFor } from '../../../runtime/core/policy.js';
import { settingsOf } from '../../../tools/export/temporal/settings.js';
import { lintTemporal } from '../../../tools/lint/temporal.js';

const tool = (name, properties) => ({
  name,
  description: '',
  schema: { properties, required: Object.keys(properties) },
});
const tools = [
  tool('get_order', { id: { type: 'string' } }),
  tool('refund', { id: { type: 'string' }, sum: { properties: { cents: { type: 'integer' } } } }),
  tool('charge', { id: { type: 'string' } }),
  tool('send_mail', { to: { type: 'string' } }),
];
const lint = (name, temporal) =>
  lintTemporal([{ agent: 'shop', tools }], configSchema.parse({ tools: { [name]: { temporal } } }));

test('sound settings pass', () => {
  const approval = { argument: 'sum.cents', above: 100 };
  expect(lint('refund', { retry: { attempts: 5 }, idempotent: true, compensate: 'charge', approval })).toEqual([]);
  expect(lint('get_order', { retry: { attempts: 5 } })).toEqual([]);
});

test.each([
  ['refund', { retry: { attempts: 2 } }, 'error', '"idempotent": true'],
  ['refund', { approval: { argument: 'sum.euros', above: 1 } }, 'error', 'no argument sum.euros'],
  ['refund', { approval: { argument: 'id', above: 1 } }, 'error', 'id is no number'],
  ['refund', { compensate: 'refund' }, 'error', 'cannot undo itself'],
  ['refund', { compensate: 'send_mail' }, 'warning', 'which lack to'],
  ['refund', { compensate: 'chrage' }, 'warning', 'no tool chrage'],
  ['refund', { approvalTimeoutSeconds: 5 }, 'warning', 'there is no approval'],
  ['get_order', { compensate: 'charge' }, 'warning', 'nothing to undo'],
  ['refnud', { approval: true }, 'warning', 'no agent has this tool'],
])('%s with %j', (name, temporal, level, words) => {
  expect(lint(name, temporal)).toMatchObject([{ level, message: expect.stringContaining(words) }]);
});

test("an agent's timeout does not lift an approval, and a write is not retried", () => {
  const agents = { shop: { tools: { refund: { temporal: { timeoutSeconds: 2 } } } } };
  const policy = policyFor({ tools: { refund: { temporal: { approval: true } } }, agents }, 'shop', tools);
  expect(settingsOf(policy, 'refund', false)).toEqual({
    activity: { startToCloseTimeout: 2000, retry: { maximumAttempts: 1 } },
    approval: { timeoutMs: 86_400_000 },
  });
});
