// Bundles the entry points that a host imports. As separate files, with all of zod, they take twice as long to load.
import { copyFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

// As deep as dist/runtime/shim, from where the daemon is found by a relative path.
const outdir = 'dist/runtime/bundled';

rmSync(outdir, { recursive: true, force: true });
await build({
  entryPoints: ['runtime/shim/index.ts', 'runtime/shim/register.ts'],
  outdir,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  logLevel: 'error',
});
copyFileSync('node_modules/zod/LICENSE', `${outdir}/zod.LICENSE`);
copyFileSync('node_modules/eventsource-parser/LICENSE', `${outdir}/eventsource-parser.LICENSE`);
