// Makes an operator's `disable` and pins outlast the version for which they were given.

import { stringifyProgram } from '../../runtime/core/chain/chain-file.js';
import { nativeDigest } from '../../runtime/shim/system.js';
import { applyEvent } from '../store/apply.js';
import { programOf } from '../store/chains.js';
import { getMeta, removeMeta, setMeta } from '../store/meta.js';
import { chainsAt, type Place, placeOf } from '../store/places.js';
import type { Store } from '../store/store.js';

/** The mark under this key outlives the chains, which retention may remove. The key is a digest, so it names nobody. */
function disabledKey({ scope, agent, anchor }: Place): string {
  return `disabled ${nativeDigest(JSON.stringify([scope, agent, anchor]))}`;
}

/** Notes whether a chain's place is disabled from now on. Gives the ids of all the chains there, in whichever version. */
export async function markDisabled(store: Store, chain: string, disabled: boolean): Promise<string[]> {
  const place = await placeOf(store, chain);
  if (!place) return [chain];
  await (disabled ? setMeta(store, disabledKey(place), '1') : removeMeta(store, disabledKey(place)));
  return (await chainsAt(store, place)).map(({ id }) => id);
}

/**
 * A new chain is disabled if its place is. It is pinned to the same program as the chain that was last in use there, if
 * that one is pinned. Gives whether it inherited either.
 */
export async function inheritSteering(store: Store, chain: string): Promise<boolean> {
  const place = await placeOf(store, chain);
  if (!place) return false;
  const all = await chainsAt(store, place);
  const heir = all.find(({ id }) => id === chain);
  if (!heir || heir.imported) return false;

  const isDisabled = all.some(({ disabled }) => disabled) || (await getMeta(store, disabledKey(place))) !== undefined;
  if (isDisabled) await applyEvent(store, [chain], { type: 'disabled' });

  const last = all.find(({ compiled }) => compiled);
  const pinned = last && last.pinned_after !== null ? await programOf(store, last.id) : undefined;
  if (last && pinned) {
    const program = { text: stringifyProgram(pinned), rules: Object.keys(pinned.rules), through: heir.first_seq - 1 };
    await applyEvent(store, [chain], { type: 'loaded', file: `the pinned chain ${last.id}`, program });
  }
  return isDisabled || pinned !== undefined;
}
