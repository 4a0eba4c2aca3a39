// WELLWORN_ON_CALL=SEED plays the long plan under the default budgets instead, and prints its figures.
import { expect, test } from 'vitest';
import { budgets, rigForTest } from './kit.js';
import { measureOnCall } from './on-call.js';

const seed = Number(process.env.WELLWORN_ON_CALL);

// The script judges each step by its very next turn.
const EXACT = { reads: 'exact', replies: 'exact' };

test.runIf(seed)('the on-call agent is measured', { timeout: 900_000 }, async () => {
  const rig = await rigForTest({ serveWrites: true, match: EXACT });
  const figures = await measureOnCall(
    rig,
    { lookAlikesFrom: 1000, lookAlikeShare: 0.1, driftAt: 1500, runs: 2300 },
    seed,
  );
  console.table(figures);
  expect(figures.beforeDrift.wrongWrites).toBeLessThanOrEqual(0.01 * figures.beforeDrift.servedWrites);
});

test.skipIf(seed)(
  'an agent with plain-text results is served within its budget, through look-alikes and drift',
  async () => {
    const rig = await rigForTest({ ...budgets(0.1, 0.25), match: EXACT });
    const figures = await measureOnCall(
      rig,
      { lookAlikesFrom: 360, lookAlikeShare: 0.25, driftAt: 510, runs: 1200 },
      1,
    );
    const { beforeDrift, afterDrift, lookAlikes, lastQuarter, driftedStepInLastQuarter } = figures;
    const table = JSON.stringify(figures);
    expect(beforeDrift.servedWrites, table).toBeGreaterThan(40);
    expect(beforeDrift.wrongWrites, table).toBeLessThanOrEqual(0.05 * beforeDrift.servedWrites);
    expect(beforeDrift.wrong, table).toBeLessThanOrEqual(0.01 * beforeDrift.served);
    expect(afterDrift.wrong, table).toBeLessThan(35);
    expect(lookAlikes.runs, table).toBeGreaterThan(25);
    expect(lookAlikes.wrongWrites, table).toBeLessThanOrEqual(1);
    expect(driftedStepInLastQuarter.served, table).toBeGreaterThan(0);
    expect(lastQuarter.saved, table).toBeGreaterThan(0.5);
  },
);
