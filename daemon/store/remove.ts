// Removes steps, with what only they held. Retention and `forget` both do this. All of it is only for use within `writing`.
import { groupBy } from '../../runtime/core/group.js';
import { digest } from '../../runtime/core/json.js';
import type { Message } from '../../runtime/core/messages/message.js';
import type { StepRow, Store } from './tables.js';
import { inBatches } from './write.js';

export const REMOVED = ['id', 'seq', 'chain', 'version', 'prompt', 'history', 'outcome', 'retired'] as const;
export type Removed = Pick<StepRow, (typeof REMOVED)[number]>;

/** So many at once keep other writers waiting only briefly. */
export const STEPS_AT_ONCE = 500;

export const distinct = (values: (string | null)[]): string[] => [...new Set(values.flatMap((one) => one || []))];

/** Those of these messages that end no step's history and lead to no other message, and then those before them. */
export async function sweepMessages(store: Store, hashes: string[]): Promise<void> {
  for (let left = hashes; left.length; ) {
    const removed = await store
      .deleteFrom('messages')
      .where('hash', 'in', left)
      .where(({ not, exists, selectFrom }) =>
        not(exists(selectFrom('steps').select('id').whereRef('history', '=', 'messages.hash'))),
      )
      .where(({ not, exists, selectFrom }) =>
        not(exists(selectFrom('messages as next').select('next.hash').whereRef('next.parent', '=', 'messages.hash'))),
      )
      .returning(['parent', 'message'])
      .execute();
    const said = removed.map(({ message }): Message => JSON.parse(message)).filter(({ role }) => role === 'user');
    if (said.length)
      await store
        .deleteFrom('embeddings')
        .where(
          'hash',
          'in',
          said.map(({ text }) => digest(text)),
        )
        .execute();
    left = distinct(removed.map(({ parent }) => parent));
  }
}

/** Those of these prompts and setups that no step or version names. */
export async function sweepTexts(store: Store, hashes: string[]): Promise<void> {
  for (const batch of inBatches(hashes)) {
    await store
      .deleteFrom('texts')
      .where('hash', 'in', batch)
      .where('hash', 'not in', store.selectFrom('versions').select('setup'))
      .where(({ not, exists, selectFrom }) =>
        not(exists(selectFrom('steps').select('id').whereRef('prompt', '=', 'texts.hash'))),
      )
      .execute();
  }
}

/**
 * Takes away all that these chains have learned, so that they are compiled anew from the cases that are left. A chain's
 * row stays: it keeps an operator's `disable`, and sees to it that no revision's number is given to another program.
 */
export async function unlearn(store: Store, chains: string[]): Promise<void> {
  for (const ids of inBatches(chains)) {
    await store.deleteFrom('revisions').where('chain', 'in', ids).execute();
    await store.deleteFrom('standings').where('chain', 'in', ids).where('demotions', '=', 0).execute();
    await store.updateTable('standings').set({ state: 'demoted' }).where('chain', 'in', ids).execute();
    await store.deleteFrom('events').where('kind', '=', 'compile-failed').where('chain', 'in', ids).execute();
    await store
      .updateTable('chains')
      .set((row) => ({
        ...{ program: null, evidence: null, pinned_after: null, state: 'shadow', borrowed: 0, compiled_cases: 0 },
        cases: row
          .selectFrom('steps')
          .select((steps) => steps.fn.countAll<number>().as('cases'))
          .whereRef('steps.chain', '=', 'chains.id')
          .where('retired', '=', 0),
        epoch: row('epoch', '+', 1),
      }))
      .where('id', 'in', ids)
      .execute();
  }
}

/** What was compiled stays compiled, so both counts fall, and the chain is no more due than it was. */
async function uncount(store: Store, steps: Removed[]): Promise<void> {
  for (const [id, its] of groupBy(
    steps.filter(({ retired }) => !retired),
    ({ chain }) => chain ?? '',
  )) {
    const [chain] = await store
      .selectFrom('chains')
      .select(['cases', 'compiled_cases', 'pinned_after'])
      .where('id', '=', id)
      .execute();
    if (!chain) continue;
    const gone = its.filter(({ seq }) => seq > (chain.pinned_after ?? 0)).length;
    const counts = { cases: Math.max(0, chain.cases - gone), compiled_cases: Math.max(0, chain.compiled_cases - gone) };
    await store.updateTable('chains').set(counts).where('id', '=', id).execute();
  }
}

/** Those of these versions that have no step and no program left. */
export async function dropVersions(store: Store, ids: string[]): Promise<void> {
  if (!ids.length) return;
  const dropped = await store
    .deleteFrom('versions')
    .where('id', 'in', ids)
    .where('id', 'not in', store.selectFrom('chains').select('version').where('program', 'is not', null))
    .where(({ not, exists, selectFrom }) =>
      not(exists(selectFrom('steps').select('steps.id').whereRef('version', '=', 'versions.id'))),
    )
    .returning(['id', 'setup', 'agent'])
    .execute();
  if (!dropped.length) return;
  const [gone, announced] = [dropped.map(({ id }) => id), dropped.map(({ id, agent }) => `${id} of ${agent}`)];
  const chains = store.selectFrom('chains').select('id').where('version', 'in', gone);
  await store.deleteFrom('standings').where('chain', 'in', chains).execute();
  await store.deleteFrom('events').where('chain', 'in', chains).execute();
  await store.deleteFrom('events').where('kind', '=', 'version').where('detail', 'in', announced).execute();
  await store.updateTable('versions').set({ neighbour: null }).where('neighbour', 'in', gone).execute();
  await sweepTexts(store, distinct(dropped.map(({ setup }) => setup)));
}

/** A chain that has no step left loses its program, unless an operator pinned that. */
export async function removeSteps(store: Store, steps: Removed[]): Promise<void> {
  const named = (column: 'id' | 'chain' | 'version' | 'prompt' | 'history') =>
    distinct(steps.map((step) => step[column]));
  await store.deleteFrom('steps').where('id', 'in', named('id')).execute();
  await uncount(store, steps);
  await sweepMessages(store, named('history'));
  await sweepTexts(store, named('prompt'));
  const unused = await store
    .selectFrom('chains')
    .select('id')
    .where('id', 'in', ['', ...named('chain')])
    .where('pinned_after', 'is', null)
    .where(({ not, exists, selectFrom }) =>
      not(exists(selectFrom('steps').select('steps.id').whereRef('chain', '=', 'chains.id'))),
    )
    .execute();
  await unlearn(
    store,
    unused.map(({ id }) => id),
  );
  await dropVersions(store, named('version'));
}
