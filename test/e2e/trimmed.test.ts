import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Run } from '../../tools/logs/runs.js';
import { depot, json, PROMPT, runOf, TOOLS } from './depot.js';
import { budgets, call, type History, type Move, type Rig, rigForTest, say, startRig } from './kit.js';

const { id, look } = depot();

describe('a conversation', () => {
  /** The write needs only the last result, so a chain could give it on any of the histories below. */
  function conversation(): Run {
    const [van, parcel] = [id('V'), id('P')];
    return runOf(
      `Good morning, this is ${id('E')}`,
      say('Good morning. What can I do?', `Send off what is in van ${van}`),
      call('get_van', { van }, json({ van, parcel })),
      look(parcel),
      call('send_parcel', { parcel, carrier: 'road' }, json({ label: id('L') })),
    );
  }
  const user = (content: string): History[number] => ({ role: 'user', content });

  // The history is: greeting, reply, request, call, result, call, result.
  const CUTS: Record<string, (whole: History) => History> = {
    'windowed at a call': (whole) => whole.slice(3),
    'windowed at the last call': (whole) => whole.slice(5),
    'windowed at a result': (whole) => whole.slice(4),
    'filtered of a result': (whole) => whole.toSpliced(4, 1),
    'filtered of an exchange': (whole) => whole.toSpliced(3, 2),
    "filtered of the user's messages": (whole) => whole.filter(({ role }) => role !== 'user'),
    "filtered of a result's content": (whole) =>
      whole.with(4, { ...whole[4], content: '[cleared]' } as History[number]),
    'summarised by the user': (whole) => [
      user('Summary of the conversation: a van is being emptied.'),
      ...whole.slice(2),
    ],
    'summarised by the assistant': (whole) => [
      { role: 'assistant', content: 'Conversation so far: greetings.' },
      ...whole.slice(2),
    ],
    'summarised in the middle': (whole) => whole.toSpliced(2, 0, user('Earlier messages were omitted.')),
    'windowed at a message': (whole) => whole.slice(2),
    'windowed at a reply': (whole) => whole.slice(1),
  };

  let rig: Rig;
  beforeAll(async () => {
    rig = await startRig(budgets(0.05));
    await rig.train(conversation);
    await rig.stopDaemon();
  });
  afterAll(() => rig.stop());

  async function writeOn(cut: (whole: History) => History, where: string): Promise<string> {
    const run = conversation();
    const steps = await rig.play({ ...run, moves: run.moves.slice(0, -1) });
    const shim = where === 'a fresh shim' ? rig.newShim() : rig.shim;
    return (await rig.ask({ ...run, shim }, cut(steps.at(-1)?.history ?? []), run.moves.at(-1) as Move)).how;
  }

  test("gets its write after another agent's side call in the same named run", async () => {
    const run = { ...conversation(), headers: { 'x-wellworn-run': 'named' } };
    const steps = await rig.play({ ...run, moves: run.moves.slice(0, -1) });
    await rig.play({ ...run, system: 'Is this polite?', tools: TOOLS.slice(0, 1), moves: [say('Yes.')] });
    expect((await rig.ask(run, steps.at(-1)?.history ?? [], run.moves.at(-1) as Move)).how).toBe('served');
  });

  describe.each(['the same shim', 'a fresh shim'])('in %s', (where) => {
    test('gets its write when whole', async () => {
      expect(await writeOn((whole) => whole, where)).toBe('served');
    });

    test.each(Object.entries(CUTS))('gets no write when %s', async (_, cut) => {
      expect(await writeOn(cut, where)).toBe('live');
    });
  });
});

test('an agent that has no user gets its writes', async () => {
  const rig = await rigForTest(budgets(0.05));
  const solo = (): Run => {
    const parcel = id('P');
    const sent = call('send_parcel', { parcel, carrier: 'road' }, json({ label: id('L') }));
    return { ...runOf('', look(parcel), sent), system: `${PROMPT}\nThe ticket: send off ${parcel}` };
  };
  await rig.train(solo);
  expect((await rig.play(solo())).map(({ how }) => how)).toEqual(['served', 'served']);
});
