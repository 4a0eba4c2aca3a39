// Stores an operator's word that an edit of the prompt changes no write and no reply.
import { randomUUID } from 'node:crypto';
import { addEvent } from './events.js';
import { getMeta, removeMeta, setMeta } from './meta.js';
import type { Store } from './store.js';

/** The key of a value that changes with every vouch. It tells each daemon to certify again. */
export const VOUCH_STAMP = 'vouch stamp';

/** The value under this key is the id of the version before the edit. */
const keyOf = (version: string): string => `vouch for ${version}`;

/** `from` and `to` are the ids of the versions before and after the edit. */
export async function isVouchedFor(store: Store, from: string, to: string): Promise<boolean> {
  return (await getMeta(store, keyOf(to))) === from;
}

/** Call it only within `writing`. */
export async function addVouch(store: Store, from: string, to: string, actor: string): Promise<void> {
  await setMeta(store, keyOf(to), from);
  await setMeta(store, VOUCH_STAMP, randomUUID());
  await addEvent(store, { kind: 'vouch', actor, detail: `the edit of the prompt from version ${from} to ${to}` });
}

/** A vouch covers the text that the operator saw. So it ends when the version comes to fit other prompts, or is dropped. */
export function removeVouch(store: Store, version: string): Promise<void> {
  return removeMeta(store, keyOf(version));
}
