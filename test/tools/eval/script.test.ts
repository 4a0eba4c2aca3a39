import { expect, test } from 'vitest';
import { callKey } from '../../../runtime/core/messages/identity.js';
import type { Call } from '../../../runtime/core/messages/message.js';
import { callTurn } from '../../../runtime/core/messages/message.js';
import { Script } from '../../../tools/eval/script.js';
import { recordsOf } from '../../../tools/import/records.js';
import { call, reply, stepsOfLine } from './kit.js';

const user = (content: string) => ({ role: 'user', content });
const result = (id: string) => ({ role: 'tool', tool_call_id: id, content: `result of ${id}` });
const read = (name: string) => [call(name, {}, name), result(name)];
const served = (...names: string[]) => callTurn(names.map((name) => ({ id: `served-${name}`, name, args: {} })));
const isSame = (made: Call, logged: Call): boolean => callKey(made) === callKey(logged);
const namesNext = (script: Script) => script.next?.turn.calls.map(({ name }) => name);

test('a read that comes before a reply gets its result, and the user still speaks after that reply', () => {
  const messages = [user('Hi'), reply('Which one?'), user('The red one'), ...read('get_a'), reply('Here it is.')];
  const script = new Script(stepsOfLine({ messages }, 1));
  script.takeInputs();
  expect(script.playReads(served('get_a'), isSame)).toMatchObject({
    results: [{ id: 'served-get_a', text: 'result of get_a' }],
    done: [{ index: 3 }],
  });
  script.playTurn(script.next?.turn ?? served());
  expect(script.takeInputs()).toMatchObject([{ text: 'The red one' }]);
  expect(script.next?.turn.text).toBe('Here it is.');
});

test('one of two parallel reads leaves the other to be asked for', () => {
  const both = {
    ...call('get_a', {}),
    tool_calls: ['get_a', 'get_b'].flatMap((name) => call(name, {}, name).tool_calls),
  };
  const script = new Script(
    stepsOfLine({ messages: [user('Hi'), both, result('get_a'), result('get_b'), reply('Done.')] }, 1),
  );
  expect(script.playReads(served('get_b'), isSame)?.done).toEqual([]);
  expect(namesNext(script)).toEqual(['get_a']);
  expect(script.playTurn(served('get_a')).results).toMatchObject([{ text: 'result of get_a' }]);
});

test('a run cannot go on after a read whose result the log lacks', () => {
  const script = new Script(stepsOfLine({ messages: [user('Hi'), ...read('get_a'), call('get_b', {})] }, 1));
  expect(script.playReads(served('get_b'), isSame)).toBeUndefined();
});

test("an import files each step under the anchor that the config's match gives", () => {
  const runs = [stepsOfLine({ messages: [user('Hi'), ...read('get_b'), ...read('get_a'), reply('Done.')] }, 1)];
  const lastAnchor = (reads: 'effect' | 'exact') =>
    recordsOf(runs, { scope: 's' }, 1, { match: { reads } }).at(-1)?.record.asked?.anchor;
  expect([lastAnchor('effect'), lastAnchor('exact')]).toEqual(['after get_a+get_b', 'after get_a']);
});
