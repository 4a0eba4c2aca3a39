// The store's migrations, in order. One that has been released is never edited: add the next.
import type { Migration } from 'kysely';
import * as store from './0001-store.js';
import * as indexes from './0002-indexes.js';
import * as trials from './0003-trials.js';

export const MIGRATIONS: Record<string, Migration> = {
  '0001-store': store,
  '0002-indexes': indexes,
  '0003-trials': trials,
};
