import { expect, test } from 'vitest';
import { playCache, score } from '../../../tools/eval/score.js';
import { countContinuations } from '../../../tools/logs/steps.js';
import { call, exchange, type Run, renewal, renewals, reply, stepsOfLine } from './kit.js';

const logged = (runs: Run[]) => runs.map((run, index) => stepsOfLine(run, index + 1));
const cached = (runs: Run[], config = {}) => score(playCache(logged(runs), config));

test('the cache answers a request that it has seen, call ids aside', () => {
  const again = JSON.parse(JSON.stringify(renewal(0)).replaceAll('call_', 'id_'));
  const { overall, lastQuarter } = cached([...renewals(3), again]);
  const one = { served: 1, wrong: 0 };
  expect(overall).toEqual({ steps: 12, saved: 3, served: 3, wrong: 0, kinds: { read: one, write: one, reply: one } });
  expect(lastQuarter).toMatchObject({ steps: 3, saved: 3 });
});

test('another model, agent or set of tools is another request', () => {
  const others = [{}, { model: 'b' }, { agent: 'b' }, { tools: [{ function: { name: 'get_loan' } }] }];
  expect(cached(others.map((other) => ({ ...renewal(0), ...other }))).overall.served).toBe(0);
});

test('a wrong step is not saved, and ends its run', () => {
  const changed = { messages: renewal(0).messages.with(2, call('get_loan', { loan: 'another' })) };
  expect(cached([renewal(0), changed, changed]).overall).toMatchObject({ steps: 9, saved: 0, served: 2, wrong: 2 });
});

test('JSON replies and arguments compare by value', () => {
  const replies = [reply('{"a":1,"b":2}'), reply('```json\n{"b": 2, "a": 1}\n```')];
  const calls = [call('find', { a: 1, b: 2 }), call('find', { b: 2, a: 1 })];
  for (const turns of [replies, calls]) expect(cached(turns.map((turn) => exchange('Hi', turn))).overall.saved).toBe(1);
});

test("a step's kind follows the config", () => {
  const { kinds } = cached([renewal(0), renewal(0)], { tools: { renew_copy: { effect: 'read' } } }).overall;
  expect([kinds.read.served, kinds.write.served]).toEqual([2, 0]);
});

test('tells a line for each model call from a run that is repeated', () => {
  const growing = [3, 5, 7].map((length) => ({ messages: renewal(0).messages.slice(0, length) }));
  expect(countContinuations(logged(growing))).toBe(2);
  expect(countContinuations(logged([renewal(0), renewal(0)]))).toBe(0);
});
