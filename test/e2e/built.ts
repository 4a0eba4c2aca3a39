// The built package, which Node.js loads as it is. Through Vitest's module runner, learning would take far longer.
import { fileURLToPath } from 'node:url';

export const BIN = fileURLToPath(new URL('../../dist/tools/cli/bin.js', import.meta.url));
export { inlineRunner } from '../../dist/daemon/compile/job.js';
export { readCatalog } from '../../dist/daemon/publish/catalog.js';
export { startEngine } from '../../dist/daemon/start.js';
export { db } from '../../dist/daemon/store/builder.js';
export { openStore } from '../../dist/daemon/store/open.js';
export { homeAt } from '../../dist/runtime/shim/home.js';
export { createShimIn } from '../../dist/runtime/shim/shim.js';
export { SYSTEM } from '../../dist/runtime/shim/system.js';
export { main } from '../../dist/tools/cli/main.js';
