// Opens the home's store, in SQLite or PostgreSQL, and brings its schema up to date.
import { existsSync } from 'node:fs';
import { Migrator, sql } from 'kysely';
import { MIGRATIONS } from '../../migrations/index.js';
import type { Environment } from '../../runtime/core/environment.js';
import { db, storeOn } from './builder.js';
import { addEvent } from './events.js';
import { checkNotEmptied, Damaged, hasHadStore, meansDamage, type Place } from './loss.js';
import { lastSeq } from './meta.js';
import { connectPostgres, isPostgres, nameOf, SCHEMA } from './postgres.js';
import { connectSqlite } from './sqlite.js';
import type { Store } from './store.js';
import { writing } from './transaction.js';

export type { Place };

/** The database cannot be reached now, which waiting may cure. */
export class Away extends Error {}

/** The store is sound, and this release cannot read it. */
export class FromNewerRelease extends Error {}

const FIRST_STATEMENTS = {
  postgres: ['select 1'],
  sqlite: [
    'pragma journal_mode = WAL',
    'pragma synchronous = NORMAL',
    'pragma secure_delete = ON',
    // In kilobytes. The driver would keep 16 MB for each thread, of pages that the system caches anyway.
    'pragma cache_size = -2000',
  ],
};

export const storeName = ({ store, database }: Place): string => (database ? nameOf(database) : store);
export const hasStore = ({ store, database }: Place): boolean => Boolean(database) || existsSync(store);
/** Where `wellworn move` leaves the SQLite file. */
export const movedFile = ({ store }: Place): string => `${store}.moved`;

/** Makes the file if there is none. Nothing is read yet. */
export async function connect(place: Place, environment: Environment): Promise<Store> {
  if (place.database) return storeOn(await connectPostgres(place.database), environment);
  if (!hasStore(place) && existsSync(movedFile(place))) {
    throw new Error(
      `This home's store was moved into PostgreSQL. Set WELLWORN_DATABASE_URL, or rename ${movedFile(place)} to store.db.`,
    );
  }
  checkNotEmptied(place);
  return storeOn(connectSqlite(place.store), environment);
}

async function applied(store: Store): Promise<string[]> {
  const table = db(store).withTables<{ kysely_migration: { name: string } }>().selectFrom('kysely_migration');
  return (await table.select('name').execute()).map(({ name }) => name);
}

async function migrate(store: Store): Promise<void> {
  const provider = { getMigrations: async () => MIGRATIONS };
  const migrationTableSchema = isPostgres(store) ? SCHEMA : undefined;
  // On SQLite, Kysely takes no lock and opens no transaction of its own.
  if (!isPostgres(store)) await sql`begin immediate`.execute(db(store));
  const { error } = await new Migrator({ db: db(store), provider, migrationTableSchema }).migrateToLatest();
  if (error) throw error;
  if (!isPostgres(store)) await sql`commit`.execute(db(store));
}

/** A new store in a home that has had one starts with an entry that says so. A home that joins a fleet still has its own. */
async function noteIfBegunAgain(store: Store, place: Place): Promise<void> {
  if (!hasHadStore(place) || (place.database && existsSync(place.store))) return;
  await writing(store, async (inside) => {
    if (await lastSeq(inside)) return;
    await addEvent(inside, { kind: 'store-lost', detail: 'the store was gone, and an empty one was begun' });
  });
}

/** Throws if it is no store, or a newer release's. */
export async function prepare(store: Store, place: Place): Promise<void> {
  try {
    for (const statement of FIRST_STATEMENTS[place.database ? 'postgres' : 'sqlite']) {
      await sql.raw(statement).execute(db(store));
    }
    const names = await applied(store).catch(() => []);
    if (names.some((name) => !(name in MIGRATIONS)))
      throw new FromNewerRelease(`${storeName(place)} cannot be opened: it was written by a newer release of Wellworn`);
    if (names.length < Object.keys(MIGRATIONS).length) await migrate(store);
    if (!names.length) await noteIfBegunAgain(store, place);
  } catch (error) {
    if (error instanceof FromNewerRelease) throw error;
    const { message, code = '' } = error as NodeJS.ErrnoException;
    // These are the system's network errors, PostgreSQL's classes for a server that is full or restarting, and pg's timeouts.
    const away = place.database && (/^(E[A-Z_]+$|08|53|57)/.test(code) || /timeout|terminated/i.test(message));
    const Failure = away ? Away : meansDamage(code) ? Damaged : Error;
    throw new Failure(`${storeName(place)} cannot be opened: ${message || code}`);
  }
}

export async function openStore(place: Place, environment: Environment): Promise<Store> {
  const store = await connect(place, environment);
  try {
    await prepare(store, place);
    return store;
  } catch (error) {
    await store.destroy();
    throw error;
  }
}
