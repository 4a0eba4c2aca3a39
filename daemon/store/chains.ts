// Reads chains and their rules. They are changed only in apply.ts.

import type { Evidence } from '../../models/certification/evidence.js';
import { NO_EVIDENCE } from '../../models/certification/evidence.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { parseProgram } from '../../runtime/core/chain/chain-file.js';
import type { ChainFields } from '../lifecycle/state.js';
import { db } from './builder.js';
import type { Store } from './store.js';
import type { ChainRow, StandingRow } from './tables.js';

export type GrownChain = Pick<
  ChainFields,
  'id' | 'version' | 'cases' | 'compiled_cases' | 'compiled_at' | 'epoch' | 'failures'
>;

/**
 * The hot chains that have cases which were not compiled yet, with the smallest first. A chain is hot from its first case
 * if it had a program before the prompt was edited. `only` names one chain.
 */
export function grownChains(store: Store, only?: string): Promise<GrownChain[]> {
  const grown = db(store)
    .selectFrom('chains')
    .select(['id', 'version', 'cases', 'compiled_cases', 'compiled_at', 'epoch', 'failures'])
    .where(({ eb, or, exists, selectFrom }) => {
      const lenders = selectFrom('versions')
        .innerJoin('chains as lender', 'lender.version', 'versions.neighbour')
        .innerJoin('versions as earlier', 'earlier.id', 'versions.neighbour')
        .select('lender.id')
        .whereRef('earlier.signature', '=', 'versions.signature')
        .whereRef('earlier.snapshot', '=', 'versions.snapshot')
        .whereRef('versions.id', '=', 'chains.version')
        .whereRef('lender.anchor', '=', 'chains.anchor')
        .where('lender.program', 'is not', null);
      return or([eb('cases', '>=', store.environment.settings.hotCount), exists(lenders)]);
    })
    .whereRef('cases', '>', 'compiled_cases')
    .orderBy('cases');
  return (only === undefined ? grown : grown.where('id', '=', only)).execute();
}

export function loadChain(store: Store, id: string): Promise<ChainRow | undefined> {
  return db(store).selectFrom('chains').selectAll().where('id', '=', id).executeTakeFirst();
}

/** Gives each chain of a version, with the revision of its program if it has one. No program is read. */
export async function chainsOfVersion(
  store: Store,
  version: string,
): Promise<{ id: string; revision?: number; disabled: number }[]> {
  const rows = await db(store)
    .selectFrom('chains')
    .select((row) => ['id', 'revision', 'disabled', row('program', 'is not', null).as('compiled')])
    .where('version', '=', version)
    .execute();
  return rows.map(({ id, revision, disabled, compiled }) => (compiled ? { id, revision, disabled } : { id, disabled }));
}

export async function compiledVersions(store: Store): Promise<string[]> {
  const compiled = db(store).selectFrom('chains').where('program', 'is not', null);
  const rows = await compiled.select('version').distinct().execute();
  return rows.map(({ version }) => version);
}

export async function programOf(store: Store, chain: string): Promise<Program | undefined> {
  const row = await db(store).selectFrom('chains').select('program').where('id', '=', chain).executeTakeFirst();
  return row?.program ? parseProgram(row.program) : undefined;
}

export function chainAtAnchor(store: Store, version: string, anchor: string): Promise<ChainRow | undefined> {
  const chain = db(store).selectFrom('chains').where('version', '=', version).where('anchor', '=', anchor);
  return chain.selectAll().executeTakeFirst();
}

export async function hasProgram(store: Store, chain: string, text: string): Promise<boolean> {
  const same = db(store).selectFrom('chains').select('id').where('id', '=', chain).where('program', '=', text);
  return (await same.executeTakeFirst()) !== undefined;
}

/** A chain that has no evidence is given an empty record. */
export async function evidenceOf(store: Store, chain: string): Promise<Evidence> {
  const row = await db(store).selectFrom('chains').select('evidence').where('id', '=', chain).executeTakeFirst();
  return row?.evidence ? JSON.parse(row.evidence) : NO_EVIDENCE;
}

/** The evidence of each chain of a version that has some, as it is stored. */
export function evidenceOfVersion(store: Store, version: string): Promise<{ id: string; evidence: string }[]> {
  const chains = db(store).selectFrom('chains').where('version', '=', version).where('evidence', 'is not', null);
  return chains.select(['id', 'evidence']).$narrowType<{ evidence: string }>().execute();
}

export function rulesOfVersion(store: Store, version: string): Promise<StandingRow[]> {
  return db(store)
    .selectFrom('chains')
    .innerJoin('standings', 'standings.chain', 'chains.id')
    .selectAll('standings')
    .where('version', '=', version)
    .execute();
}
