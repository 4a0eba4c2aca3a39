// Puts together the figures of a period and the state of the home, which `stats`, `doctor` and `report` all show.

import type { Selection } from '../../../daemon/store/tallies.js';
import { configOf } from '../../health/config.js';
import type { Stats, StoredHealth } from '../../health/health.js';
import { healthOf } from '../../health/health.js';
import type { Counted } from '../../ledger/stats.js';
import { figuresOf } from '../../ledger/stats.js';
import type { Invocation } from '../invocation/invocation.js';
import { statusOf } from './daemon.js';

export async function statsOf(
  cli: Invocation,
  selection: Selection,
  counted: Counted,
  stored?: StoredHealth,
): Promise<Stats> {
  const daemon = await statusOf(cli).catch(() => undefined);
  return {
    period: { from: selection.from ?? null, to: selection.to ?? null },
    ...figuresOf(counted, configOf(cli.home).config, cli.io.environment.settings),
    ...healthOf(cli.home, stored, daemon, cli.now()),
  };
}
