import { expect, test } from 'vitest';
import { budgets, call, dice, rigForTest, tool, verdicts } from './kit.js';

test('shim and daemon take a tool for a read by its name and description, and follow a hint without a new version', async () => {
  const rig = await rigForTest({ ...budgets(0.05), serveWrites: false });
  const { int } = dice(1);
  let annotations: object | undefined;
  const next = () => {
    const depot = `D-${int(1000, 9999)}`;
    const { function: plain } = tool('get_weather', { depot: 'string' });
    return {
      system: 'You tell the weather at depots.',
      tools: [
        {
          type: 'function',
          function: { ...plain, description: 'Gets the forecast.' },
          ...(annotations && { annotations }),
        },
      ],
      user: `How is the sky at ${depot}?`,
      moves: [call('get_weather', { depot }, 'clear')],
    };
  };
  const effect = async () => (await rig.report('tools')).tools[0];
  await rig.round(100, next);
  expect(await effect()).toMatchObject({ effect: 'read', tier: 'guessed-read' });
  expect(verdicts(await rig.round(5, next))).toContain('served');

  annotations = { readOnlyHint: true };
  expect(verdicts(await rig.round(5, next))).toContain('served');

  annotations = { readOnlyHint: false };
  expect(verdicts(await rig.round(60, next))).not.toContain('served');
  expect(await effect()).toMatchObject({ effect: 'write', effectFrom: 'hint' });
  expect(verdicts(await rig.round(5, next))).toContain('not-allowed');
  expect((await rig.report('chains')).chains).toHaveLength(1);
});
