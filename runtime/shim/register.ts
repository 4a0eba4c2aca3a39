// `node --import wellworn/register`: puts a shim in place of the global `fetch`.

import type { Mode } from '../core/guard/guarded-step.js';
import { createShim, SHIMMED } from './shim.js';

if (!(SHIMMED in globalThis.fetch)) {
  const { WELLWORN_AGENT, WELLWORN_SCOPE, WELLWORN_MODE } = process.env;
  const shim = createShim({
    agent: WELLWORN_AGENT || undefined,
    scope: WELLWORN_SCOPE || undefined,
    mode: (WELLWORN_MODE as Mode) || undefined,
  });
  globalThis.fetch = Object.assign(shim.fetch, { [SHIMMED]: globalThis.fetch });
}
