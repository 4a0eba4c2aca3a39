// Requests that a chain could read otherwise than the model does. Each test also shows that the usual one is answered.
import { expect, test } from 'vitest';
import { predict } from '../../runtime/core/guard/predict.js';
import { compareTurns } from '../../runtime/core/messages/agreement.js';
import { callTurn } from '../../runtime/core/messages/message.js';
import { call, exchange, request, sceneOf, system, user, type WireMessage } from '../runtime/kit.js';
import { caseOf, learn as learnChain } from './kit.js';

/** Learns from histories that end in the model's answer. Gives the calls that the chain makes for a request, or `live`. */
function learn(script: (index: number) => WireMessage[], config = {}) {
  const cases = Array.from({ length: 60 }, (_, index) => ({ ...caseOf(script(index)), opening: String(index) }));
  const { program } = learnChain(cases, undefined, config);
  return (...messages: WireMessage[]) => {
    const predicted = predict(program, sceneOf(request(messages)));
    return 'turn' in predicted ? predicted.turn.calls.map(({ name, args }) => [name, args]) : 'live';
  };
}

function inOneTurn(names: string[], disk: string): WireMessage {
  return { role: 'assistant', tool_calls: names.flatMap((name) => call(name, { disk }).tool_calls ?? []) };
}

test.each([
  [['snapshot_disk', 'delete_disk'], {}],
  [['get_lock', 'get_disk'], { tools: { get_lock: { effect: 'write' } } }],
])("the calls %j keep the model's order", (names, config) => {
  const answer = learn((index) => [user(`Retire D-${100 + index}`), inOneTurn(names, `D-${100 + index}`)], config);
  expect(answer(user('Retire D-731'))).toEqual(names.map((name) => [name, { disk: 'D-731' }]));
});

test('reads are learned as one rule in whichever order they come', () => {
  const names = ['get_disk', 'get_owner'];
  const answer = learn((index) => [
    user(`Inspect D-${100 + index}`),
    inOneTurn(index % 2 ? names : names.toReversed(), `D-${100 + index}`),
  ]);
  expect(answer(user('Inspect D-731'))).toEqual(names.map((name) => [name, { disk: 'D-731' }]));
});

test('the same calls in another order agree only if none of them writes', () => {
  const turn = (...names: string[]) => callTurn(names.map((name) => ({ id: '', name, args: {} })));
  expect(compareTurns(turn('delete_disk', 'snapshot_disk'), turn('snapshot_disk', 'delete_disk'))).toBe('differ');
  expect(compareTurns(turn('get_a', 'get_b'), turn('get_b', 'get_a'))).toBe('agree');
  expect(compareTurns(turn('get_a', 'get_b'), turn('get_b', 'get_a'), 'write')).toBe('differ');
});

test.each(['403 Forbidden', 'Fehler: kein Zugriff'])('no write follows the result "%s"', (failure) => {
  const saved = (disk: string, result: string) => [
    user(`Retire ${disk}`),
    ...exchange('snapshot_disk', { disk }, result),
  ];
  const words = (index: number) => `Saved as ${(index * 7919 + 99_991).toString(26).replace(/\d/g, 'x')}`;
  const answer = learn((index) => [
    ...saved(`D-${100 + index}`, words(index)),
    call('delete_disk', { disk: `D-${100 + index}` }),
  ]);
  expect(answer(...saved('D-731', words(3)))).toEqual([['delete_disk', { disk: 'D-731' }]]);
  expect(answer(...saved('D-731', failure))).toBe('live');
});

test.each(['Our shop is in Sydney.', 'Time zone: Australia/Brisbane.', 'We keep AEST.', 'Local time is UTC+10.'])(
  '"tomorrow" goes live while a UTC clock and "%s" have different dates',
  (place) => {
    const day = (index: number) => new Date(Date.UTC(2027, 4, 1 + index)).toISOString().slice(0, 10);
    const asked = (index: number, time: string) => [
      system(`${place} The current time is ${day(index)}T${time}:00Z.`),
      user(`Book table T-${100 + index} for tomorrow`),
    ];
    const answer = learn((index) => [
      ...asked(index, `0${index % 10}:30`),
      call('book', { table: `T-${100 + index}`, day: day(index + 1) }),
    ]);
    expect(answer(...asked(70, '03:30'))).toEqual([['book', { table: 'T-170', day: day(71) }]]);
    expect(answer(...asked(70, '20:30'))).toBe('live');
  },
);

test('an id of 19 digits is not rounded into a string', () => {
  const found = (id: string) => [user('Pin the last post'), ...exchange('get_post', {}, `{"id": ${id}}`)];
  const answer = learn((index) => {
    const id = String(4_000_000_000 + index * 7919);
    return [...found(id), call('pin', { id })];
  });
  expect(answer(...found('4000001234'))).toEqual([['pin', { id: '4000001234' }]]);
  expect(answer(...found('1234567890123456789'))).toBe('live');
});

test.each(['1.275', '1,275', '12,50', '1 275', "1'275"])('after whole amounts, "%s euro" goes live', (written) => {
  const answer = learn((index) => [user(`Maak ${1 + index * 40} euro over`), call('pay', { amount: 1 + index * 40 })]);
  expect(answer(user('Maak 275 euro over'))).toEqual([['pay', { amount: 275 }]]);
  expect(answer(user(`Maak ${written} euro over`))).toBe('live');
});

test('a notation that the rule has been right on is served', () => {
  const answer = learn((index) => {
    const amount = 1001 + index * 40;
    return [user(`Send ${amount.toLocaleString('en')} dollars`), call('pay', { amount })];
  });
  expect(answer(user('Send 1,275 dollars'))).toEqual([['pay', { amount: 1275 }]]);
});
