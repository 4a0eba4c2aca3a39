// The panic switch in the store, through which it reaches every host of a fleet.
import { canonical } from '../../runtime/core/json.js';
import { type Home, writeAtomically } from '../../runtime/shim/home.js';
import { type Panic, readPanic } from '../../runtime/shim/panic.js';
import { addEvent } from '../store/events.js';
import { getMeta, setMeta } from '../store/meta.js';
import type { Store } from '../store/store.js';
import { writing } from '../store/transaction.js';

export async function storedPanic(store: Store): Promise<Panic | undefined> {
  return JSON.parse((await getMeta(store, 'panic')) ?? 'null') ?? undefined;
}

/**
 * The stored time always rises, so that a host with a slow clock is obeyed too. The switch has a lock of its own, so
 * that in a fleet it waits for no other writer.
 */
export async function storePanic(store: Store, panic: Panic, { evenIfOlder = true } = {}): Promise<void> {
  const set = async (inside: Store): Promise<number | undefined> => {
    const stored = await storedPanic(inside);
    // The daemon may have been first to carry it here.
    if (canonical(stored) === canonical(panic) || (!evenIfOlder && panic.at <= (stored?.at ?? 0))) return undefined;
    const at = Math.max(panic.at, (stored?.at ?? 0) + 1);
    await setMeta(inside, 'panic', JSON.stringify({ ...panic, at }));
    return at;
  };
  const at = await writing(store, set, 'panic writer');
  if (!at) return;
  const kind = panic.on ? 'panic' : 'resume';
  const detail = panic.on ? 'all serving is stopped' : 'serving goes on';
  await writing(store, (inside) => addEvent(inside, { kind, at, actor: panic.actor, detail }));
}

/** Makes the home's switch and the store's the same. One that was set while the store was away is carried there. */
export async function syncPanic(store: Store, home: Home): Promise<void> {
  const stored = await storedPanic(store);
  const local = readPanic(home.panic);
  if (stored && stored.at > (local?.at ?? 0)) writeAtomically(home.panic, JSON.stringify(stored));
  if (local && local.at < Infinity && local.at > (stored?.at ?? 0)) {
    await storePanic(store, local, { evenIfOlder: false });
  }
}
