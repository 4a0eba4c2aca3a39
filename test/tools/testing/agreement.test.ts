import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { agreement, rollouts, sameReply } from 'wellworn/testing';
import { answering, exchange, reply, user, world } from '../../runtime/kit.js';
import { Sandbox } from '../cli/sandbox.js';

// Written and labelled by a model.
test.each([
  [true, 'Your refund of $40.00 is on its way.', 'I have issued your refund of $40.'],
  [true, 'Sorry, I cannot cancel that order.', "I'm sorry, but that order can't be cancelled."],
  [true, '{"a": 1, "b": 2}', '```json\n{"b":2,"a":1}\n```'],
  [false, 'Your refund of $40 is on its way.', 'Your refund of $45 is on its way.'],
  [false, 'The order has been cancelled.', 'The order has not been cancelled.'],
  [false, 'I will enable two-factor login.', 'I will disable two-factor login.'],
  [false, 'The flight leaves on Monday.', 'The flight leaves on Tuesday.'],
  [false, 'The order has been cancelled.', 'Which colour would you like?'],
  [false, '{"queue": "card_arrival"}', '{"queue": "card_delivery"}'],
])('same meaning is %s for "%s" and "%s"', async (same, one, other) => {
  expect(await sameReply(one, other, 'meaning')).toBe(same);
});

const run = (task, calls, said = 'Done.') => ({
  task,
  messages: [user(`Do ${task}`), ...calls.flatMap(([name, id]) => exchange(name, { id }, 'ok')), reply(said)],
});
const RUNS = [
  run('a', [
    ['get', 1],
    ['set', 1],
  ]),
  run('a', [
    ['get', 1],
    ['set', 1],
  ]),
  run(
    'a',
    [
      ['get', 1],
      ['set', 2],
    ],
    'Done with 2.',
  ),
  run('b', [
    ['get', 1],
    ['list', 1],
  ]),
  run('b', [
    ['list', 1],
    ['get', 1],
  ]),
  run('alone', []),
];

test("each measure is the share of a task's pairs, with its mean, sd and worst over tasks", async () => {
  const near = (number) => expect.closeTo(number, 9);
  expect(await agreement(RUNS)).toMatchObject({
    ...{ tasks: 2, runs: 5, pairs: 4, single: 1 },
    answer: { mean: near(2 / 3), sd: near(1 / 3), worst: near(1 / 3) },
    tool: { mean: near(2 / 3), worst: near(1 / 3) },
    trajectory: { mean: 0.5, sd: 0.5, worst: 0 },
    byTask: [
      { task: 'a', partsAt: { step: 2, turns: [{ did: 'set{"id":1}', runs: 2 }, { runs: 1 }] } },
      { task: 'b', partsAt: { step: 1 } },
    ],
  });
});

test('the command is a gate, and takes runs that open alike for one task', async () => {
  const box = new Sandbox();
  const write = (runs) =>
    writeFileSync(join(box.folder, 'runs.jsonl'), runs.map((one) => JSON.stringify(one)).join('\n'));
  const gate = (...flags) => box.run('agreement', 'runs.jsonl', '--replies', 'exact', ...flags);
  const code = async (...flags) => (await gate(...flags)).code;
  write(RUNS.map(({ messages }) => ({ messages })));
  expect(await code('--min-tool', '0.6', '--min-trajectory', '50%')).toBe(0);
  expect(await code('--min-tool', '0.7')).toBe(2);
  expect(await code('--min-tool', '0.6', '--gate', 'worst')).toBe(2);
  expect(await gate('--min-tool', '70')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('a share from 0 to 1'),
  });
  write(RUNS.slice(2, 4));
  expect(await gate()).toMatchObject({ code: 1, stderr: expect.stringContaining('No task was run twice') });
});

test('rollouts runs an agent so many times on each task', async () => {
  const { provider } = await world();
  provider.respond = (response) => answering(reply(provider.requests.length === 3 ? 'No.' : 'Yes.'))(response);
  const agent = (task, fetch) =>
    new OpenAI({ apiKey: 'none', baseURL: provider.base, fetch }).chat.completions.create({
      model: 'm',
      messages: [user(task)],
    });
  const made = await rollouts(['one', 'two'], agent, { times: 3 });
  expect(made[0]).toEqual({ task: 'one', messages: [user('one'), reply('Yes.')] });
  expect((await agreement(made, { replies: 'exact' })).byTask).toMatchObject([
    { task: 'one', answer: 1 / 3 },
    { answer: 1 },
  ]);
});
