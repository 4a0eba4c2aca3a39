// The quick form of the simulations, with one seed. `npm run bench -- worlds` measures the rates.
import { describe, expect, test } from 'vitest';
import { simulate, WORLDS } from './worlds.mjs';

describe.each(Object.entries(WORLDS))('a world with %s', (_, world) => {
  test.skipIf(world.breaksAssumption)('gets no false promotion', async () => {
    expect(await simulate(world, { kind: 'write', seed: 1 })).toMatchObject({ fooled: false });
  });

  test('is promoted if its model is clean', async () => {
    expect(await simulate(world, { kind: 'read', seed: 1, clean: true })).toEqual({ fooled: false, promoted: true });
  });
});
