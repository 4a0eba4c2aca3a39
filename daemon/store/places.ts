// Finds the chains that stand at the same point of one agent's runs, in all its versions.
import { db } from './builder.js';
import type { Store } from './store.js';

export interface Place {
  scope: string;
  agent: string;
  anchor: string;
}

const chainsWithVersions = (store: Store) =>
  db(store).selectFrom('chains').innerJoin('versions', 'versions.id', 'chains.version');

export function placeOf(store: Store, chain: string): Promise<Place | undefined> {
  return chainsWithVersions(store)
    .select(['scope', 'agent', 'anchor'])
    .where('chains.id', '=', chain)
    .executeTakeFirst();
}

/** The chain whose version was seen last comes first. No program is read. */
export function chainsAt(store: Store, { scope, agent, anchor }: Place) {
  return chainsWithVersions(store)
    .select(['chains.id', 'first_seq', 'disabled', 'pinned_after', 'imported'])
    .select((row) => row('program', 'is not', null).as('compiled'))
    .where('scope', '=', scope)
    .where('agent', '=', agent)
    .where('anchor', '=', anchor)
    .orderBy('seen_at', 'desc')
    .orderBy('first_seq', 'desc')
    .execute();
}
