// How a learned reply writes its numbers.
import { expect, test } from 'vitest';
import { claimOf } from '../../runtime/core/guard/claim.js';
import { predict } from '../../runtime/core/guard/predict.js';
import { replyTurn } from '../../runtime/core/messages/message.js';
import { exchange, reply, user } from '../runtime/kit.js';
import { caseOf, int, learn } from './kit.js';

const saying = (fare: string) => `The fare is £${fare} today.`;
const withCents = (fare: number) => fare.toFixed(2);
/** Each ends in a digit other than zero, so it is written alike with and without fixed decimals. */
const oddFares = (length: number) => Array.from({ length }, (_, index) => (1001 + 110 * index + int(0, 8)) / 100);

function fareCase(fare: number, write) {
  const trip = `T-${int(10_000, 99_999)}`;
  const asked = [user(`What does ${trip} cost?`), ...exchange('get_fare', { trip }, { fare })];
  return caseOf([...asked, reply(saying(write(fare)))]);
}

/** Learns from these cases, and then answers for a fare of 20.5. */
function answerAfter(cases) {
  const { program } = learn(cases, undefined, { match: { replies: 'meaning' } });
  const { context } = fareCase(20.5, String);
  const predicted = predict(program, context);
  if ('reason' in predicted) throw new Error(predicted.reason);
  const { isParaphrase } = claimOf(program, predicted, context, () => undefined);
  return { text: predicted.turn.text, agreesWith: (fare: string) => isParaphrase?.(replyTurn(saying(fare))) };
}

test.each([
  ['with two decimals', withCents, '20.50', '20.5'],
  ['as it stands', String, '20.5', '20.50'],
])('a number is written %s, though only old replies show that the model does so', (_, write, right, wrong) => {
  const answer = answerAfter([15.2, 31, ...oddFares(40)].map((fare) => fareCase(fare, write)));
  expect(answer.text).toBe(saying(right));
  expect(answer.agreesWith(right)).toBe(true);
  expect(answer.agreesWith(wrong)).toBe(false);
});

test('a number that has always had two decimals keeps them', () => {
  expect(answerAfter(oddFares(40).map((fare) => fareCase(fare, withCents))).text).toBe(saying('20.50'));
});

test('where the model writes a number in both ways, both agree, and another number does not', () => {
  const cases = Array.from({ length: 40 }, (_, index) => fareCase(10.5 + index, index % 3 ? withCents : String));
  expect(['20.50', '20.5', '20.05'].map(answerAfter(cases).agreesWith)).toEqual([true, true, false]);
});
