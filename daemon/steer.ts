// What an operator can change in the store: the panic switch, and the program that a chain runs.
import type { Program } from '../runtime/core/chain/chain.js';
import { canonical } from '../runtime/core/json.js';
import { type Home, writeAtomically } from '../runtime/shim/home.js';
import { type Panic, readPanic } from '../runtime/shim/panic.js';
import { settleState } from './certify.js';
import { countCases } from './store/cases.js';
import { addRevision, programAt } from './store/revisions.js';
import type { RevisionRow, Store } from './store/tables.js';
import { addEvent, getMeta, lastSeq, setMeta, writing } from './store/write.js';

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
  const [kind, detail] = panic.on
    ? (['panic', 'all serving is stopped'] as const)
    : (['resume', 'serving goes on'] as const);
  await writing(store, (inside) => addEvent(inside, { kind, at, actor: panic.actor, detail }));
}

/** Makes the home's switch and the store's the same. One that was set while the store was away is carried there. */
export async function syncPanic(store: Store, home: Home): Promise<void> {
  const stored = await storedPanic(store);
  const local = readPanic(home.panic);
  if (stored && stored.at > (local?.at ?? 0)) writeAtomically(home.panic, JSON.stringify(stored));
  if (local && local.at < Infinity && local.at > (stored?.at ?? 0))
    await storePanic(store, local, { evenIfOlder: false });
}

/** From here on the compiler only tests the chain's program, on the cases `after` those that it was made from. */
async function pin(store: Store, chain: string, after: number, promoted: string[]): Promise<void> {
  const cases = await countCases(store, chain, after);
  await store
    .updateTable('chains')
    .set((old) => ({ pinned_after: after, evidence: null, cases, compiled_cases: 0, epoch: old('epoch', '+', 1) }))
    .where('id', '=', chain)
    .execute();
  await store
    .updateTable('standings')
    .set({ state: 'shadow', threshold: 1, cases: 0, tasks: 0, misses: 0, drift: 0, lacks: 'agreeing cases of its own' })
    .where('chain', '=', chain)
    .where('state', '!=', 'demoted')
    .where('step', 'not in', ['', ...promoted])
    .execute();
  await settleState(store, chain);
}

/** A step goes on being served only if it is promoted now, and was so under that revision too. */
export async function rollBack(
  store: Store,
  chain: string,
  { revision, through, promoted }: Pick<RevisionRow, 'revision' | 'through' | 'promoted'>,
): Promise<void> {
  const program = JSON.stringify(await programAt(store, chain, revision));
  await store.updateTable('chains').set({ program, revision }).where('id', '=', chain).execute();
  await pin(store, chain, through, JSON.parse(promoted));
}

/** Every step starts in shadow, since a changed branch can send other inputs to a step that looks the same. */
export async function loadProgram(store: Store, chain: string, program: Program): Promise<number> {
  const through = await lastSeq(store);
  const revision = await addRevision(store, { chain, program: JSON.stringify(program), origin: 'loaded', through });
  await pin(store, chain, through, []);
  return revision;
}

export async function unpin(store: Store, chain: string): Promise<void> {
  const cases = await countCases(store, chain);
  await store
    .updateTable('chains')
    .set((old) => ({ pinned_after: null, cases, compiled_cases: 0, epoch: old('epoch', '+', 1) }))
    .where('id', '=', chain)
    .execute();
}
