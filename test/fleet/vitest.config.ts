import { defineConfig } from 'vitest/config';
import base from '../vitest.config.js';

export default defineConfig({
  ...base,
  test: {
    ...base.test,
    globalSetup: 'test/fleet/postgres.mjs',
    // The fleet's own tests, and again those that lean on the store.
    include: [
      'test/fleet/*.test.ts',
      'test/release/*.fleet.test.ts',
      'test/daemon/{ingest,retention}.test.ts',
      'test/daemon/cli/{import,show,stats}.test.ts',
      'test/e2e/{drift,embeddings,forget,import,ledger,outcomes,review,steer,versions}.test.ts',
    ],
    exclude: [],
  },
});
