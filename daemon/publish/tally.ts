// Removes the files in which shims count the served steps of rules that are gone.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Catalog } from '../../runtime/core/chain/catalog.js';
import { ruleKey } from '../../runtime/core/guard/permit.js';
import type { Home } from '../../runtime/shim/home.js';
import { TALLY_SUFFIX, tallyFileNames } from '../../runtime/shim/tally.js';

/** Files in another version of the format are left to the release that wrote them. */
export function pruneTally(home: Home, catalog: Catalog): void {
  if (!existsSync(home.tally)) return;
  const unclaimed = new Set(readdirSync(home.tally).filter((name) => name.endsWith(TALLY_SUFFIX)));
  for (const { id, steps } of catalog.versions.flatMap(({ chains }) => Object.values(chains))) {
    for (const rule of Object.keys(steps)) {
      const { served, cleared } = tallyFileNames(ruleKey(id, rule));
      unclaimed.delete(served);
      unclaimed.delete(cleared);
    }
  }
  for (const name of unclaimed) rmSync(join(home.tally, name), { force: true });
}
