// The query builder behind a `Store`. Nothing outside this folder imports it, which keeps all SQL here.
import type { Kysely } from 'kysely';
import type { Environment } from '../../runtime/core/environment.js';
import type { Store } from './store.js';
import type { Tables } from './tables.js';

interface Connected extends Store {
  readonly builder: Kysely<Tables>;
}

export function storeOn(builder: Kysely<Tables>, environment: Environment): Store {
  const store: Connected = {
    builder,
    environment,
    destroy: () => builder.destroy(),
  };
  return store;
}

export function db(store: Store): Kysely<Tables> {
  return (store as Connected).builder;
}
