import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { depot } from '../e2e/depot.js';
import { budgets, PATIENTLY, rigForTest } from '../e2e/kit.js';

// The daemon that a shim starts has the usual settings, so this waits ten seconds for the old one. That is why it is
// among the slower tests.
test.runIf(process.platform === 'linux')('a shim has a hung daemon replaced, and no step is lost', async () => {
  const rig = await rigForTest(budgets(0.1), {
    daemon: 'process',
    database: '',
    settings: { leaseMs: 2000, renewLeaseMs: 200 },
  });
  const { find } = depot();
  let played = (await rig.train(find)).steps.length;
  const shim = rig.newShim({ autostart: true });
  const play = async () => {
    played += 1;
    return (await rig.play({ ...find(), shim }))[0]?.reason;
  };
  try {
    rig.process().kill('SIGSTOP');
    await expect.poll(play, PATIENTLY).toBe('lease-expired');
    await expect.poll(play, { ...PATIENTLY, interval: 250 }).toBe('promoted');
    await shim.close();
    expect(rig.process().signalCode).toBe('SIGKILL');
    expect(readFileSync(join(rig.home, 'daemon.log'), 'utf8')).toContain(`process ${rig.process().pid}, which hung`);
    expect(await rig.report('stats')).toMatchObject({ steps: played, dropped: 0 });
  } finally {
    await rig.cli('daemon', 'stop');
  }
});
