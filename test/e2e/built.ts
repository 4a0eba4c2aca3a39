// The built package, loaded by Node.js itself. Through Vitest's module runner, learning would take far longer.
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

const load = createRequire(new URL('../../dist/', import.meta.url));

export const BIN = fileURLToPath(new URL('../../dist/tools/cli/bin.js', import.meta.url));
export const { startEngine }: typeof import('../../daemon/start.js') = load('./daemon/start.js');
export const { createShimIn }: typeof import('../../runtime/shim/shim.js') = load('./runtime/shim/shim.js');
export const { homeAt }: typeof import('../../runtime/shim/home.js') = load('./runtime/shim/home.js');
export const { SYSTEM }: typeof import('../../runtime/shim/system.js') = load('./runtime/shim/system.js');
export const { main }: typeof import('../../tools/cli/main.js') = load('./tools/cli/main.js');
export const { openStore }: typeof import('../../daemon/store/open.js') = load('./daemon/store/open.js');
export const { db }: typeof import('../../daemon/store/builder.js') = load('./daemon/store/builder.js');
export const { inlineRunner }: typeof import('../../daemon/compile/job.js') = load('./daemon/compile/job.js');
