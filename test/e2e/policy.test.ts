import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Config } from '../../runtime/core/config.js';
import type { Call } from '../../runtime/core/messages/message.js';
import type { Run } from '../../tools/logs/runs.js';
import { depot, json, runOf, TOOLS } from './depot.js';
import { budgets, call, inMode, type Rig, ready, rigForTest, say, startRig, verdicts } from './kit.js';

const { id, int, pick, move, send, dispatch } = depot();
const OPEN = { ...budgets(0.05), match: { reads: 'exact', replies: 'exact' } };

describe('learned steps', () => {
  const by = (agent: string, run: Run): Run => ({ ...run, headers: { 'x-wellworn-agent': agent } });
  let rig: Rig;
  async function under(config: Config, run: Run) {
    await rig.configure({ ...OPEN, ...config });
    return verdicts(await rig.play(run));
  }

  beforeAll(async () => {
    rig = await startRig({ ...OPEN, serveWrites: false });
    await rig.round(400, () => pick([send, move, dispatch])());
    await rig.round(100, () => by('night', send()));
  });
  afterAll(() => rig.stop());

  test('wait for `wellworn allow` if they write', async () => {
    expect(await under({ serveWrites: undefined }, send())).toEqual(['served', 'not-allowed', 'served']);
    await rig.cli('allow', 'send_parcel');
    await rig.sync();
    expect(verdicts(await rig.play(send()))).toEqual(['served', 'served', 'served']);
    expect(verdicts(await rig.play(move()))).toEqual(['not-allowed']);
  });

  test("follow their tool's policy", async () => {
    expect(await under({ tools: { get_parcel: { serve: false } } }, send())).toEqual([
      'not-allowed',
      'served',
      'served',
    ]);
    expect(await under({ tools: { send_parcel: { budget: 0.001 } } }, send())).toEqual([
      'served',
      expect.stringMatching(/young-step|in-shadow/),
      'served',
    ]);
    expect((await under({ serveWrites: false, tools: { get_parcel: { effect: 'write' } } }, send()))[0]).toBe(
      'not-allowed',
    );
  });

  test("follow their agent's policy", async () => {
    const config = { agents: { night: { serveWrites: false } } };
    expect(await under(config, by('night', send()))).toEqual(['served', 'not-allowed', 'served']);
    expect(await under(config, send())).toEqual(['served', 'served', 'served']);
  });

  test("follow their request's mode", async () => {
    expect(await under({}, inMode('off', move()))).toEqual(['off']);
    expect(await rig.shim.with({ mode: 'shadow' }, () => under({}, move()))).toEqual(['shadow-mode']);
    expect(await under({ audit: { write: 1 } }, move())).toEqual(['audit']);
    expect(await under({ audit: { write: 1 } }, inMode('frozen', move()))).toEqual(['served']);
  });

  test('stay within the limits on their arguments', async () => {
    const config = { tools: { move_stock: { limits: { count: { max: 5 } } } } };
    expect(await under(config, move(5))).toEqual(['served']);
    expect(await under(config, move(6))).toEqual(['over-limit']);
  });

  test('wait while a limit stands under a misspelling of their tool, but not under a far name', async () => {
    const limits = { count: { max: 5 } };
    expect(await under({ tools: { move_stok: { limits } } }, move(6))).toEqual(['bad-setting']);
    expect(await under({ tools: { print_invoice: { limits } } }, move(6))).toEqual(['served']);
  });

  test('give way to the model after so many in a row', async () => {
    const expected = ['served', 'served', 'too-many-served', 'served', 'served', 'too-many-served'];
    expect(await under({ maxServedInARow: 2 }, dispatch(3, 'loaded'))).toEqual(expected);
  });
});

test('a write is made twice in a run only where the model does that', async () => {
  const rig = await rigForTest(OPEN);
  const twice = (first: number, second: number): Run => {
    const lock = (door: number): Call => call('lock_door', { door }, json({ state: 'locked' }));
    return runOf(`lock door ${first}`, lock(first), say('Locked.', `lock door ${second}`), lock(second));
  };
  await rig.round(200, () => inMode('shadow', pick([twice(int(1, 40), int(41, 80)), twice(int(41, 80), int(1, 40))])));
  expect(verdicts(await rig.play(twice(30, 31)))).toEqual(['served', 'served', 'served']);
  expect(verdicts(await rig.play(twice(30, 30)))).toEqual(['served', 'served', 'repeated-call']);
  let door = 0;
  await rig.train(() => twice(1 + (++door % 80), 1 + (door % 80)));
});

test('a safety check is left to the model, unless the user says otherwise', async () => {
  const rig = await rigForTest(OPEN);
  const WORDS = 'my parcel box label van driver came late early broken wet today please help where is the a it'.split(
    ' ',
  );
  const odd = (): string => Array.from({ length: 3 }, () => pick([...'bdklmnrstvz']) + pick([...'aeiou'])).join('');
  const screened = (): Run => ({
    system: 'Say whether the message is abusive.',
    tools: TOOLS.slice(0, 1),
    user: `${Array.from({ length: int(6, 14) }, () => (int(0, 9) ? pick(WORDS) : odd())).join(' ')} ${id('P')}`,
    moves: [say(json({ flagged: false }))],
  });
  await rig.round(250, screened);
  const steps = await rig.round(40, screened);
  expect(steps.filter(ready)).toEqual([]);
  expect(verdicts(steps)).toContain('safety-check');
  await rig.configure({ ...OPEN, serveSafetyChecks: true });
  expect((await rig.round(40, screened)).filter(ready).length).toBeGreaterThan(10);
});
