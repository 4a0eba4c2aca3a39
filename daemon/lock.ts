// Sees to it that a home has one daemon. The lock is SQLite's, which the system releases however the process ends.
import { openDatabase } from './store/sqlite-driver.js';

/** This is long enough for a daemon that is stopping to finish, and for two that start at once to settle which one runs. */
const WAIT_MS = 1000;

/** Gives the function that releases the lock, or nothing if another process holds it. */
export function takeLock(file: string): (() => void) | undefined {
  const database = openDatabase(file, { timeout: WAIT_MS });
  try {
    database.pragma('journal_mode = MEMORY');
    database.exec('BEGIN EXCLUSIVE');
    return () => void database.close();
  } catch (error) {
    database.close();
    if ((error as { code?: string }).code === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}
