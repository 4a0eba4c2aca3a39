// `wellworn disable`, `enable`, `rollback` and `unpin`

import * as steer from '../../daemon/steer.js';
import { revisionsOf } from '../../daemon/store/revisions.js';
import type { EventRow, Store } from '../../daemon/store/tables.js';
import { addEvent } from '../../daemon/store/write.js';
import type { Home } from '../../runtime/shim/home.js';
import { ACTOR } from '../../runtime/shim/panic.js';
import { type ChainSummary, listChains, shortId } from '../ledger/chains.js';
import { findChain, noChains, stateOf } from './chains.js';
import { changeStore } from './read-store.js';
import { CommandError, commandFor, type ReportOptions, report } from './terminal.js';

/** Gives what it did, in words, or nothing if there was nothing to do. */
type Change = (store: Store, chain: ChainSummary) => Promise<string | undefined>;

function command(kind: EventRow['kind'], undo: string | undefined, change: Change) {
  return async (home: Home, prefix: string, options: ReportOptions): Promise<void> => {
    const done = await changeStore(home, async (store) => {
      const chain = findChain(home, await listChains(store, []), prefix, kind);
      const detail = await change(store, chain);
      if (detail) await addEvent(store, { kind, actor: ACTOR, chain: chain.id, detail });
      return { detail, chain: findChain(home, await listChains(store), chain.id, kind) };
    });
    if (!done) throw noChains(home);
    const { chain, detail } = done;
    report({ ...chain, changed: detail !== undefined }, options, () => [
      `Chain ${shortId(chain.id)}: ${detail ?? 'nothing to change'}. It is ${stateOf(chain)}.`,
      ...(undo ? [`Run ${commandFor(home, undo, shortId(chain.id))} to undo it.`] : []),
    ]);
  };
}

function switchTo(disabled: boolean): Change {
  return async (store, chain) => {
    if (chain.disabled === disabled) return undefined;
    await store
      .updateTable('chains')
      .set({ disabled: Number(disabled) })
      .where('id', '=', chain.id)
      .execute();
    return disabled ? 'its steps go to the model' : 'its promoted steps are served';
  };
}

export const disable = command('disable', 'enable', switchTo(true));
export const enable = command('enable', undefined, switchTo(false));

export const unpin = command('unpin', undefined, async (store, { id, pinned }) => {
  if (!pinned) return undefined;
  await steer.unpin(store, id);
  return 'the compiler may replace its program again';
});

export function rollback(home: Home, prefix: string, options: ReportOptions & { to?: number }): Promise<void> {
  const change: Change = async (store, { id, revision: current, pinned }) => {
    const kept = await revisionsOf(store, id);
    const target = kept.find(({ revision }) => (options.to ? revision === options.to : revision < current));
    if (!target) {
      throw new CommandError(`Chain ${shortId(id)} has no revision ${options.to ?? `before ${current}`}.`, [
        `It has ${kept.map(({ revision }) => revision).join(', ')}. To stop it instead, run ${commandFor(home, 'disable', shortId(id))}.`,
      ]);
    }
    if (pinned && target.revision === current) return undefined;
    await steer.rollBack(store, id, target);
    return `revision ${target.revision} is in force in place of ${current}, and the compiler leaves it alone`;
  };
  return command('rollback', 'unpin', change)(home, prefix, options);
}
