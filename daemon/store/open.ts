// Opens the home's store, and brings its schema up to date.
import { closeSync, openSync } from 'node:fs';
import Database from 'better-sqlite3';
import { Kysely, Migrator, SqliteDialect } from 'kysely';
import { MIGRATIONS } from '../../migrations/index.js';
import type { Store } from './tables.js';

const BUSY_MS = 30_000;

/** Makes the file if there is none. Throws if it is no store, or a newer release's. */
export async function openStore(file: string): Promise<Store> {
  closeSync(openSync(file, 'a', 0o600));
  const database = new Database(file, { timeout: BUSY_MS });
  const store: Store = new Kysely({ dialect: new SqliteDialect({ database }) });
  try {
    database.pragma('journal_mode = WAL');
    database.pragma('synchronous = NORMAL');
    const migrator = new Migrator({ db: store, provider: { getMigrations: async () => MIGRATIONS } });
    if ((await migrator.getMigrations()).some(({ executedAt }) => !executedAt)) {
      // On SQLite, Kysely takes no lock and opens no transaction of its own.
      database.exec('BEGIN IMMEDIATE');
      const { error } = await migrator.migrateToLatest();
      if (error) throw error;
      database.exec('COMMIT');
    }
    const applied = database.prepare('SELECT name FROM kysely_migration').pluck().all() as string[];
    if (applied.some((name) => !(name in MIGRATIONS))) throw new Error('it was written by a newer release of Wellworn');
    return store;
  } catch (error) {
    database.close();
    throw new Error(`${file} cannot be opened: ${(error as Error).message}`);
  }
}
