// Keeps the store within the config's `retention`.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Config } from '../runtime/core/config.js';
import { SETTINGS } from '../runtime/core/settings.js';
import { announce } from './publish.js';
import { REMOVED, removeSteps, STEPS_AT_ONCE, sweepMessages, sweepTexts } from './store/remove.js';
import type { Store } from './store/tables.js';
import { DAY, HOUR, SPANS } from './store/tallies.js';
import { getMeta, lastSeq, setMeta, writing } from './store/write.js';

/** A host that was away for longer than this would read its last files again. */
const OFFSETS_KEPT_MS = 365 * DAY;

/** Of the newest step that is one too many. */
async function surplusSeq(store: Store, most: number): Promise<number> {
  if ((await lastSeq(store)) <= most) return 0;
  const [row] = await store.selectFrom('steps').select('seq').orderBy('seq', 'desc').limit(1).offset(most).execute();
  return row?.seq ?? 0;
}

async function pruneRest(store: Store, before: number, now: number): Promise<void> {
  await store.deleteFrom('events').where('at', '<', before).execute();
  await store.deleteFrom('embeddings').where('seen_at', '<', before).execute();
  await store
    .deleteFrom('early_results')
    .where('at', '<', now - HOUR)
    .execute();
  await store
    .deleteFrom('hosts')
    .where('seen_at', '<', now - HOUR)
    .execute();
  await store
    .deleteFrom('spool_offsets')
    .where('file', '<', String(now - OFFSETS_KEPT_MS))
    .where('file', '>', '1')
    .execute();
  for (const [span, keptMs] of SPANS.filter(([, keptMs]) => keptMs < Infinity))
    await store
      .deleteFrom('tallies')
      .where('span', '=', span)
      .where('start', '<', now - keptMs - span)
      .execute();
  // Content whose step never came, as after a torn write, and the setups of requests that made no version.
  for (const [table, sweep] of [['messages', sweepMessages] as const, ['texts', sweepTexts] as const]) {
    const old = store
      .selectFrom(table)
      .select('hash')
      .where('seen_at', '<', Math.min(before, now - HOUR));
    const rows = await old.orderBy('seen_at').limit(STEPS_AT_ONCE).execute();
    await sweep(
      store,
      rows.map(({ hash }) => hash),
    );
  }
  await store
    .deleteFrom('chains')
    .where('version', 'not in', store.selectFrom('versions').select('id'))
    .where('revisions', '=', 0)
    .execute();
}

/** Does nothing if some daemon did it a moment ago, unless it is to do it `now`. Gives whether steps were removed. */
export async function prune(store: Store, config: Config, now: boolean, signal?: AbortSignal): Promise<boolean> {
  const time = Date.now();
  if (!now && Math.abs(time - Number((await getMeta(store, 'pruned at')) ?? 0)) < SETTINGS.pruneEveryMs) return false;
  await setMeta(store, 'pruned at', String(time));
  const { days, steps } = { ...SETTINGS.retention, ...config.retention };
  const before = Math.max(0, Math.round(time - days * DAY));
  let removed = false;
  const removeUpTo = async (column: 'at' | 'seq', last: number): Promise<void> => {
    for (let more = true; more && !signal?.aborted; await nextTurn()) {
      more = await writing(store, async (inside) => {
        const oldest = inside.selectFrom('steps').select(REMOVED).where(column, '<=', last).orderBy(column);
        const rows = await oldest.limit(STEPS_AT_ONCE).execute();
        if (!rows.length) return false;
        await removeSteps(inside, rows);
        await announce(inside);
        return true;
      });
      removed ||= more;
    }
  };
  await removeUpTo('at', before - 1);
  const surplus = await surplusSeq(store, steps);
  if (surplus) await removeUpTo('seq', surplus);
  await writing(store, (inside) => pruneRest(inside, before, time));
  return removed;
}
