import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  root: fileURLToPath(new URL('..', import.meta.url)),
  // By default Vite leaves out `.cts`, in which the core loads its slow libraries.
  oxc: { include: /\.[cm]?ts$/ },
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/fleet/**', 'test/clients/**', 'test/platforms/**', '**/*.fleet.test.ts'],
    globalSetup: ['test/leftovers.ts'],
    // The build is loaded by Node.js as it is, which is far quicker than through Vite.
    server: { deps: { external: [/\/dist\//] } },
    env: { WELLWORN_DATABASE_URL: '' },
    // The promised time for all tests is for two cores.
    maxWorkers: 2,
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
