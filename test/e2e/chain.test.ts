import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Call } from '../../runtime/core/messages/message.js';
import type { Run } from '../../tools/logs/runs.js';
import { depot, json, withMove } from './depot.js';
import { budgets, call, hows, type Rig, type Step, startRig, wrongs } from './kit.js';

const { dispatch } = depot();
let rig: Rig;

beforeAll(async () => {
  rig = await startRig({ ...budgets(0.05), match: { reads: 'exact', replies: 'exact' } });
  await rig.train(dispatch);
  // What the tests below show must not be learned between them.
  await rig.stopDaemon();
});
afterAll(() => rig.stop());

const allServed = (run: Run): string[] => run.moves.map(() => 'served');

describe.each(['json', 'stream'] as const)('through the openai SDK (%s)', (sdk) => {
  test.each([
    [1, 'loaded'],
    [3, 'loaded'],
    [2, 'away'],
  ])('a van with %i new parcels that is %s is served from start to end', async (size, state) => {
    const run = { ...dispatch(size, state), sdk };
    const steps = await rig.play(run);
    expect(hows(steps)).toEqual(allServed(run));
    expect(wrongs(steps)).toBe(0);
  });

  test.each([0, 1, 2, 3, 4])('step %i is left to the model, and all the others are served', async (index) => {
    const run = { ...dispatch(2, 'loaded'), sdk };
    // A request that a shim has just served is a retry, which only the model may answer.
    const fresh = rig.newShim();
    const steps: Step[] = [];
    for (const [at, move] of run.moves.entries()) {
      const history = steps.at(-1)?.history ?? [{ role: 'user', content: run.user }];
      if (at === index) await rig.ask({ ...run, shim: fresh }, history, move);
      steps.push(await rig.ask({ ...run, shim: fresh }, history, move));
    }
    expect(hows(steps)).toEqual(allServed(run).with(index, 'live'));
    expect(steps[index]?.reason).toBe('repeated-request');
    expect(wrongs(steps)).toBe(0);
  });

  test.each([0, 1, 2, 3])(
    'a new field in the result of step %i deopts the next, and the run ends right',
    async (index) => {
      const run = { ...dispatch(2, 'loaded'), sdk };
      const move = run.moves[index] as Call;
      const steps = await rig.play(
        withMove(run, index, { ...move, result: json({ ...JSON.parse(move.result), recalled: true }) }),
      );
      expect(hows(steps).slice(0, index + 2)).toEqual([...Array(index + 1).fill('served'), 'live']);
      expect(steps[index + 1]?.reason).toBe('new-field');
      expect(wrongs(steps)).toBe(0);
    },
  );
});

test('a run that the model starts in its own way is left to it', async () => {
  expect(hows(await rig.play(dispatch(1, 'loaded')))).toEqual(Array(4).fill('served'));
  const run = dispatch(1, 'loaded');
  const note = call('add_note', { text: 'The driver is ill.' }, json({ saved: true }));
  const steps = await rig.play({
    ...run,
    user: `${run.user} and note that the driver is ill`,
    moves: [note, ...run.moves],
  });
  expect(hows(steps).slice(0, 2)).toEqual(['live', 'live']);
  expect(wrongs(steps)).toBe(0);
});

test('served turns have fresh ids', async () => {
  const run = dispatch(2, 'loaded');
  const responses = [...(await rig.play(run)), ...(await rig.play(run))]
    .filter(({ served }) => served)
    .map(({ response }) => response);
  const ids = responses.flatMap((response) => [
    response?.id,
    ...(response?.choices[0]?.message.tool_calls ?? []).map(({ id }) => id),
  ]);
  expect(new Set(ids).size).toBe(18);
});
