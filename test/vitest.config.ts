import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  root: fileURLToPath(new URL('..', import.meta.url)),
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/fleet/**', '**/*.fleet.test.ts'],
    env: { WELLWORN_DATABASE_URL: '' },
    // End-to-end tests each run a daemon, with its compiler and embedder, beside the worker.
    maxWorkers: 2,
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
