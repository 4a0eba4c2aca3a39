// The checkout's better-sqlite3 was built for another version of Node.js. This leads to the one that was built here.
import { registerHooks } from 'node:module';

registerHooks({
  resolve: (name, context, next) =>
    next(name, name === 'better-sqlite3' ? { ...context, parentURL: import.meta.url } : context),
});
