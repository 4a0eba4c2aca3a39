import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readCatalog } from '../../../daemon/publish/catalog.js';
import { openStore } from '../../../daemon/store/open.js';
import { SYSTEM } from '../../../runtime/shim/system.js';
import { Sandbox } from './sandbox.js';
import { EMPTY_PROGRAM, seed } from './seed.js';

async function homeWith(tools: string[]) {
  const box = new Sandbox();
  const chains = [{ id: 'c1', program: EMPTY_PROGRAM }];
  await seed(box.home, { tools, chains, steps: [[3, { chain: 'c1', reason: 'no-chain' }]] });
  return box;
}

test.each(['doctor', 'lint', 'stats'])('%s names the settings that have no effect', async (command) => {
  const box = await homeWith(['open_valve', 'get_bed']);
  const saidUnder = (tools: object) => {
    writeFileSync(box.home.config, JSON.stringify({ tools }));
    return box.run(command);
  };
  const { stdout, code } = await saidUnder({ open_vlave: { serve: false }, get_tank: { serve: false } });
  expect(stdout).toContain('tools.open_vlave: no tool has this name (the nearest is open_valve). Until this is fixed');
  expect(stdout).toContain('tools.get_tank: no tool has this name (the nearest is get_bed), so');
  expect(code).toBe(command === 'stats' ? 0 : 1);
  expect((await saidUnder({ open_valve: { serve: false } })).stdout).not.toContain('no tool has');
});

test('the catalog tells shims which similar names are real', async () => {
  const box = await homeWith(['get_valve', 'set_valve', 'prune']);
  const store = await openStore(box.home, SYSTEM);
  const { versions } = await readCatalog(store).finally(() => store.destroy());
  expect(versions[0].lookalikes).toEqual(['get_valve', 'set_valve']);
});
