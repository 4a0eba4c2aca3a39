import { describe, expect, test } from 'vitest';
import { guessEffect } from '../../runtime/core/effect.js';
import { isFailure } from '../../runtime/core/messages/failure.js';
import { type Result, toolResult } from '../../runtime/core/messages/message.js';
import { kindOf, mayServe, policyFor } from '../../runtime/core/policy.js';
import { traceOf } from '../../runtime/shim/system.js';
import { call, readWire, request, tool, user } from './kit.js';
import { HANDOFFS, MISLEADING, PLAIN_READS } from './tool-definitions.js';

describe.each([
  ['write', MISLEADING],
  ['guessed-read', PLAIN_READS],
  ['handoff', HANDOFFS],
])('the tier is %s', (tier, definitions) => {
  test.each(definitions)('%s: %j', (name, description, properties = {}) => {
    const policy = policyFor({}, '', [{ name, description, schema: { type: 'object', properties } }]);
    expect(policy.effect(name).tier).toBe(tier);
    expect(mayServe(policy, name)).toBe(tier !== 'write');
  });
});

test('a description that is too long to be read to its end makes a tool unsure', () => {
  const tier = (times: number) => guessEffect({ name: 'get_row', description: 'Gets a row. '.repeat(times) }).tier;
  expect([tier(10), tier(10_000)]).toEqual(['guessed-read', 'write']);
});

test('a hint settles a doubt, but not a description of a change', () => {
  const tier = (description: string) => guessEffect({ name: 'get_label', description, readOnly: true }).tier;
  expect(['The label of a parcel', 'Runs a query.', 'Buys a label.'].map(tier)).toEqual([
    'declared-read',
    'declared-read',
    'write',
  ]);
});

test.each([
  ['web_search', '', 'read'],
  ['github_list_issues', '', 'read'],
  ['faq_lookup_tool', '', 'read'],
  ['check_order_status', '', 'read'],
  ['stripe_get_refund', '', 'read'],
  ['GITHUB_LIST_ISSUES', '', 'read'],
  ['get_order', 'Gets an order and returns its lines. Pass verbose for more.', 'read'],
  ['get_hours', 'Store hours by city.', 'unsure'],
  ['weather', 'Fetches the forecast.', 'unsure'],
  ['query_database', 'Runs SQL. Read-only.', 'read'],
  ['final_result', 'The final response which ends this conversation', 'reply'],
  ['final_result_Invoice', '', 'reply'],
  ['final_answer', '', 'reply'],
  ['clear_search_history', '', 'write'],
  ['mailing_list_subscribe', '', 'write'],
  ['increment_view_count', '', 'write'],
  ['mark_as_read', '', 'write'],
  ['chmod', 'Makes a file read-only.', 'write'],
  ['query_database', 'Query the database.', 'unsure'],
  ['query_database', 'It is not read-only.', 'unsure'],
  ['background_check', '', 'unsure'],
  ['check_guest_in', '', 'unsure'],
  ['weather', '', 'unsure'],
  ['get_message', 'Gets a message and marks it as read.', 'unsure'],
  ['delete_row', 'Read-only.', 'unsure'],
])('%s, described as "%s", is %s', (name, description, expected) => {
  const { kind, unsure } = guessEffect({ name, description });
  expect(unsure ? 'unsure' : kind).toBe(expected);
  expect(mayServe(policyFor({}, '', [{ name, description }]), name)).toBe(['read', 'reply'].includes(expected));
});

const hinted = (name: string, annotations?: object) =>
  readWire(request([user('Hello')], { tools: [{ ...tool(name), annotations } as never] }));

test('a hint settles what a name leaves open, and the config beats both', () => {
  const kind = (name: string, readOnlyHint: boolean, config = {}) =>
    kindOf(policyFor(config, '', hinted(name, { readOnlyHint }).tools), [name]);
  expect(kind('run_report', true)).toBe('read');
  expect(kind('get_token', false)).toBe('write');
  expect(kind('delete_row', true)).toBe('write');
  expect(kind('run_report', true, { tools: { run_report: { effect: 'write' } } })).toBe('write');
});

test('a hint reaches the daemon, and leaves the signature as it was', () => {
  const plain = traceOf({ scope: 's' }, 'host', hinted('run_report'));
  const withHint = traceOf({ scope: 's' }, 'host', hinted('run_report', { readOnlyHint: true }));
  expect(withHint.signature).toBe(plain.signature);
  expect(JSON.parse(withHint.texts[0].text).tools).toMatchObject([{ readOnly: true }]);
});

test.each([
  '403 Forbidden',
  'HTTP/1.1 503',
  'Request failed with status code 500',
  '{"status":"failed"}',
  '{"statusCode":429}',
  '{"exit_code":1,"stdout":""}',
  'Fehler: kein Zugriff',
  'エラーが発生しました',
  '{"name":"get_order","content":"Error: no such order"}',
  '{"name":"get_order","content":{"ok":false}}',
  '{"return_value":"403 Forbidden"}',
  '{"content":[{"type":"text","text":"Error: gone"}]}',
  'Invalid rows: 3',
  'Invalid amount: 0',
  'Invalid rows: 0\nError: disk full',
])('%s is a failure', (text) => expect(isFailure(toolResult('1', text))).toBe(true));

test.each([
  'Invalid rows: 0',
  'Failed: 0, passed: 12',
  '404 items in stock',
  'Felix has two orders',
  '{"status":"shipped"}',
  '{"exit_code":0}',
  '{"name":"get_order","content":{"ok":true}}',
  '{"return_value":"Shipped"}',
])('%s is no failure', (text) => expect(isFailure(toolResult('1', text))).toBe(false));

test("a message's own error flag is a failure", () => {
  const result = { role: 'tool', tool_call_id: 'c', content: 'No.', is_error: true } as const;
  const { messages } = readWire(request([user('Hello'), call('get_order', {}, 'c'), result]));
  expect(isFailure(messages.at(-1) as Result)).toBe(true);
});
