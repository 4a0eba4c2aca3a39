import { expect, test } from 'vitest';
import type { Reason } from '../../../runtime/core/guard/table.js';
import { breakDown, type Cause, causesOf } from '../../../tools/eval/causes.js';
import { type Played, responseId } from '../../../tools/eval/replay.js';
import { call, exchange, type Run, reply, stepsOfLine } from './kit.js';

interface Story {
  reason?: Reason;
  steps?: number;
  run?(number: number): Run;
  agreed?(number: number): boolean;
}

const lookUp = (number: number): Run => exchange(`Loan ${number}`, call('get_loan', { number }));
const chat = (number: number): Run => exchange(`Loan ${number}`, reply('I am sorry to hear that the book got wet.'));
const fickle = (number: number): Run => exchange('Loan 1', call('get_loan', { number }));

function missed({ reason, steps = 20, run = lookUp, agreed }: Story) {
  const played = Array.from({ length: steps }, (_, number): Played[] =>
    stepsOfLine(run(number), number + 1).map((step) => ({ ...step, reason })),
  ).flat();
  const compared = agreed ? played.map((step, i) => [responseId(step), { rule: 'a', agreed: agreed(i) }] as const) : [];
  return breakDown(played, causesOf(played, new Map(compared)));
}

test.each<[string, Cause, Story]>([
  ['nothing is compiled yet', 'little-evidence', { reason: 'no-chain' }],
  ['a chain in shadow is right', 'little-evidence', { reason: 'in-shadow', agreed: () => true }],
  ['it is right on prose', 'little-evidence', { reason: 'in-shadow', run: chat, agreed: () => true }],
  ['a rare step has no answer', 'little-evidence', { reason: 'unbound', steps: 3 }],
  ['a common step has no answer', 'no-operator', { reason: 'unbound' }],
  ['a chain in shadow never has one', 'no-operator', { reason: 'in-shadow' }],
  ['prose has no answer', 'free-text', { reason: 'no-branch', run: chat }],
  ['one request has many answers', 'model-varies', { reason: 'no-chain', run: fickle }],
  ['a step misses often', 'model-varies', { reason: 'young-step', agreed: (number) => number % 3 > 0 }],
  ['it missed only at first', 'little-evidence', { reason: 'in-shadow', agreed: (number) => number > 5 }],
  ['the input is new', 'guard', { reason: 'new-words' }],
  ['a write is not allowed', 'policy', { reason: 'not-allowed' }],
  ['a step is audited', 'audit', { reason: 'audit' }],
  ['the request is declined', 'other', { reason: 'declined' }],
  ['the run has gone wrong', 'after-wrong', {}],
])('where %s, the cause is %s', (_, cause, story) => {
  const found = Object.entries(missed(story)).filter(([, { steps }]) => steps);
  expect(found).toMatchObject([[cause, { steps: story.steps ?? 20 }]]);
});

test('a cause has its reasons, and its places with a line to look at', () => {
  expect(missed({ reason: 'unbound' })['no-operator']).toEqual({
    steps: 20,
    reasons: { unbound: 20 },
    top: [{ at: 'opening', did: 'get_loan', steps: 20, line: 20, example: '{"number":19}' }],
  });
});
