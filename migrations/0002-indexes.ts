// Indexes for the queries that would otherwise read all chains, versions or events.
import { type Kysely, sql } from 'kysely';

const INDEXES: [name: string, table: string, columns: string[]][] = [
  ['versions_by_scope_and_time', 'versions', ['scope', 'seen_at']],
  ['versions_by_setup', 'versions', ['setup']],
  ['versions_by_neighbour', 'versions', ['neighbour']],
  ['events_by_chain', 'events', ['chain']],
  ['events_by_at', 'events', ['at']],
  ['early_results_by_at', 'early_results', ['at']],
];

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  for (const [name, table, columns] of INDEXES) await schema.createIndex(name).on(table).columns(columns).execute();
  await schema
    .createIndex('chains_with_new_cases')
    .on('chains')
    .column('cases')
    .where(sql<boolean>`cases > compiled_cases`)
    .execute();
  await schema
    .createIndex('steps_with_open_calls')
    .on('steps')
    .columns(['first_call', 'seq'])
    .where(sql<boolean>`first_call is not null and failed is null`)
    .execute();
  // Two of the indexes above take the place of these.
  for (const name of ['versions_by_scope', 'steps_by_first_call']) await schema.dropIndex(name).execute();
}
