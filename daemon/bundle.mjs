// Bundles `wellworn stats` in place. Loaded as some 450 files, it spends more time starting than counting a million steps.
import { chmodSync, copyFileSync } from 'node:fs';
import { build } from 'esbuild';

await build({
  entryPoints: ['tools/cli/stats.ts'],
  outdir: 'dist/tools/cli',
  bundle: true,
  // terminal.js is shared, since main.js knows a CommandError by its class.
  external: ['./terminal.js', '@pydantic/genai-prices', 'better-sqlite3', 'pg', 'pg-boss'],
  format: 'esm',
  platform: 'node',
  target: 'node20',
  logLevel: 'error',
});
for (const name of ['diff', 'kysely', 'zod']) {
  copyFileSync(`node_modules/${name}/LICENSE`, `dist/tools/cli/${name}.LICENSE`);
}
chmodSync('dist/tools/cli/main.js', 0o755);
