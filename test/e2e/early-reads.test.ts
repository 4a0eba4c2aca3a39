import { expect, test } from 'vitest';
import { budgets, call, dice, inMode, type Run, rigForTest, say, tool } from './kit.js';

/**
 * The model looks up an account, and reads its parcel either at once or after it has asked a question. With `named`, the
 * user's answer names another parcel, which nothing could have read earlier.
 */
function accounts(named: boolean): () => Run {
  const { int, next } = dice(1);
  return () => {
    const [account, parcel, other] = ['AC', 'PX', 'PX'].map((prefix) => `${prefix}-${int(10_000, 99_999)}`);
    const read = (id: string) => call('get_parcel', { id }, '{"found":true}');
    const asking = named
      ? [say('Shall I go on?', `Yes, and look at ${other}.`), read(other), read(parcel)]
      : [say('Shall I go on?', 'Yes, please.'), read(parcel)];
    return inMode('shadow', {
      system: 'You look after parcels.',
      user: `Check account ${account}.`,
      tools: [tool('get_account', { id: 'string' }), tool('get_parcel', { id: 'string' })],
      moves: [
        call('get_account', { id: account }, JSON.stringify({ parcel })),
        ...(next() < 0.5 ? [read(parcel)] : asking),
        say('All is well.'),
      ],
    });
  };
}

test.each([
  ['earns no certificate for a read that would have been served before it', false],
  ['earns one for a read that only the message makes possible', true],
])("a rule after the user's next message %s", async (_, named) => {
  const rig = await rigForTest(budgets(0.2));
  const next = accounts(named);
  for (let round = 0; round < 3; round += 1) await rig.round(50, next);
  const { chains } = await rig.report('chains');
  const promotedReadsAt = async (name: string) => {
    const { program } = await rig.report('show', chains.find(({ anchor }) => anchor === name).id);
    return program.filter(({ kind, state }) => kind === 'read' && state === 'promoted').length;
  };
  expect(await promotedReadsAt('after get_account')).toBe(1);
  expect((await promotedReadsAt('message')) > 0).toBe(named);
});
