import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { depot } from '../e2e/depot.js';
import { budgets, hows, rigForTest } from '../e2e/kit.js';
import { inStore, rowsOf } from '../e2e/stored.js';
import { newDatabase } from './postgres.mjs';

test('a home moves whole, with its spool, and a host that was waiting serves its chains', async () => {
  const config = budgets(0.1);
  const database = newDatabase();
  const plots = depot();
  const home = await rigForTest(config, { database: '' });
  const waiting = await rigForTest(config, { database, model: home.model });
  const { steps } = await home.train(() => plots.send());
  const shim = home.newShim();
  steps.push(...(await home.play({ ...plots.find(), system: 'A\0 prompt 📦', shim })));
  await shim.close();

  home.env.WELLWORN_DATABASE_URL = database;
  await waiting.stopDaemon();
  const { rows, kept } = await home.report('move');
  expect([rows.steps, existsSync(join(home.home, 'store.db'))]).toEqual([steps.length, false]);
  await expect(home.cli('move')).rejects.toThrow(/moved already/);

  home.env.WELLWORN_DATABASE_URL = '';
  await expect(home.cli('daemon', 'start')).rejects.toThrow(/was moved into PostgreSQL/);
  renameSync(kept, join(home.home, 'store.db'));
  const before = await inStore(home, rowsOf);
  expect(before.revisions?.length).toBeGreaterThan(2);
  expect(await inStore(waiting, rowsOf)).toEqual(before);

  home.env.WELLWORN_DATABASE_URL = database;
  await expect(home.cli('move')).rejects.toThrow(/holds steps already, so nothing was moved/);
  expect(existsSync(join(home.home, 'store.db'))).toBe(true);

  await waiting.startDaemon();
  expect(hows(await waiting.play(plots.send()))).toEqual(['served', 'served', 'served']);
});
