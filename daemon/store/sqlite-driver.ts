// Opens a SQLite file. The driver's native part is made by an install script, which a package manager may have skipped.
import Database from 'better-sqlite3';

const NOT_BUILT = /Could not locate the bindings file|NODE_MODULE_VERSION/;

export function openDatabase(file: string, options?: Database.Options): Database.Database {
  try {
    return new Database(file, options);
  } catch (cause) {
    if (!NOT_BUILT.test((cause as Error).message)) throw cause;
    throw new Error(
      'better-sqlite3 is not built for this Node.js. Run `npm rebuild better-sqlite3`, or `pnpm approve-builds`.',
      { cause },
    );
  }
}
