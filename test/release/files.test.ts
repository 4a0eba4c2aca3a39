// The files that a release wrote into a user's repository, used with this checkout.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { play, runsOf } from './agents.mjs';
import { filesIn, Project, write } from './product.mjs';
import { CHECKOUT, expectServing, PATIENT, RELEASES } from './releases.js';

describe.each(RELEASES)('what $version wrote', PATIENT, ({ fixture, contents }) => {
  let project: Project;
  beforeAll(() => {
    project = new Project(CHECKOUT);
  });
  afterAll(() => project.close());

  test('an export is whole, serves in the mode frozen, and is left as it was', async () => {
    const home = project.unpack(fixture('export'));
    const texts = () => filesIn(home).map((name) => [name, readFileSync(join(home, name), 'utf8')]);
    const before = texts();
    const { json } = project.at(project.path('no-home'));
    expect(await json('lint', home)).toMatchObject({ chains: contents.chains.length, errors: 0, edited: [] });
    const shim = await project.shim({ home, mode: 'frozen' });
    await expectServing(project, shim, 'frozen');
    await shim.close();
    const withoutEmbed = await project.shim({ home, mode: 'frozen', embed: undefined });
    expect(await play(withoutEmbed, runsOf('router', 'frozen', 1)[0])).toMatchObject([{ reason: 'no-embedding' }]);
    expect(texts()).toEqual(before);
  });

  test('a TypeScript export compiles, passes its own tests, and runs a new input', async () => {
    const folder = project.unpack(fixture('typescript'));
    const [{ system, user, turns }] = runsOf('shop', 'typescript', 1);
    const agent = `
      import { runShop } from './shop.js';
      const calls: object[] = [];
      const tool = (tool: string, result: unknown) => (args: object) => (calls.push({ tool, args, result }), result);
      const result = await runShop(
        [{ role: 'system', content: ${JSON.stringify(system)} }, { role: 'user', content: ${JSON.stringify(user)} }],
        {
          get_account: tool('get_account', ${JSON.stringify(turns[0].result)}),
          cancel_order: tool('cancel_order', { cancelled: true }),
        },
        { fallback: (_, { reason }) => reason },
      );
      console.log(JSON.stringify([...calls, result.by === 'chain' ? { reply: result.reply } : result.answer]));`;
    write(join(folder, 'agent.ts'), agent);
    await project.tsc(join(folder, 'agent.ts'), join(folder, 'shop.test.ts'));
    expect(JSON.parse(await project.node([join(folder, 'agent.js')]))).toEqual(turns);
    expect(await project.node(['--test-reporter=tap', join(folder, 'shop.test.js')])).toMatch(/^# pass [1-9]/m);
  });

  test.each([
    { name: 'shop', protocol: 'Chat Completions', run: runsOf('shop', 'served', 1)[0] },
    { name: 'courier', protocol: 'Anthropic with `is_error`', run: runsOf('courier', 'failed', 1, { fails: true })[0] },
  ])('a recording from $protocol replays, and notices another request', async ({ name, run }) => {
    const { replay } = await project.load('./testing');
    const file = join(project.unpack(fixture('recordings')), `${name}.json`);
    const tape = replay(file);
    expect(tape.said).toEqual([run.user]);
    expect((await play(tape, run)).map(({ right }) => right)).toEqual(run.turns.map(() => true));
    tape.done();
    await expect(play(replay(file), { ...run, user: 'Something else' })).rejects.toThrow(/Something else/);
  });

  test.each(['export', 'home'])('recordings pass checkChains against the %s', async (name) => {
    const { checkChains } = await project.load('./testing');
    const [home, recordings] = [project.unpack(fixture(name)), project.unpack(fixture('recordings'))];
    const [{ turns }] = runsOf('shop', 'served', 1);
    expect(await checkChains(join(recordings, 'shop.json'), { home })).toEqual(turns.map(() => 'served'));
    // The step after the failed call must be left to the model.
    const [first, second] = await checkChains(join(recordings, 'courier.json'), { home });
    expect([first, second]).toEqual(['served', expect.not.stringMatching(/^served$/)]);
  });

  test('the regression test that came with a recording passes', async () => {
    const file = join(project.unpack(fixture('recordings')), 'shop.test.mjs');
    const env = { WELLWORN_HOME: project.unpack(fixture('export')) };
    expect(await project.node(['--test-reporter=tap', file], env)).toMatch(/^# pass [1-9]/m);
  });
});
