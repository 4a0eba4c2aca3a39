import { defineConfig } from 'vitest/config';
import base from '../vitest.config.js';

export default defineConfig({
  ...base,
  test: {
    ...base.test,
    globalSetup: ['test/leftovers.ts', 'test/fleet/postgres.mjs'],
    // The fleet's own tests, and again those that lean on the store.
    include: [
      'test/fleet/*.test.ts',
      'test/**/*.fleet.test.ts',
      'test/daemon/{engine,ingest,retention,size}.test.ts',
      'test/tools/cli/{import,show,stats}.test.ts',
      'test/e2e/{drift,embeddings,forget,import,ledger,outcomes,review,steer,versions}.test.ts',
    ],
    exclude: [],
  },
});
