// Reads from the store each version that has chains, with all that is needed to check or run them elsewhere.

import { readCatalog } from '../../daemon/publish/catalog.js';
import { listChains, readChain, type StepReport } from '../../daemon/store/reports/chains.js';
import { readVersion } from '../../daemon/store/reports/versions.js';
import type { Store } from '../../daemon/store/store.js';
import type { ChainEntry, Standing } from '../../runtime/core/chain/catalog.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { programDigest } from '../../runtime/core/chain/chain-file.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { slug } from '../text/names.js';
import type { ExportedVersion } from './files.js';

export interface Bundle {
  version: ExportedVersion;
  /** Whether its snapshot is the one that responses last named. Otherwise no request comes to it. */
  current: boolean;
  chains: { id: string; anchor: string; program: Program; steps: StepReport[] }[];
}

/** Nothing watches an exported step, so a doubtful one is not promoted, and no running score makes noise in a diff. */
function atRest({ state, drift, ...standing }: Standing): Standing {
  const doubtful = state === 'promoted' && drift > SETTINGS.suspendAt;
  return { state: doubtful ? 'shadow' : state, ...standing, missRate: 0, young: false, drift: 0 };
}

export async function readBundles(
  store: Store,
  wanted: (version: { id: string; agent: string; scope: string }) => boolean = () => true,
): Promise<Bundle[]> {
  const catalog = await readCatalog(store);
  const list = await listChains(store, []);
  const bundles: Bundle[] = [];
  for (const version of catalog.versions.filter(wanted)) {
    const { model = '', tools = [] } = (await readVersion(store, version.id)) ?? {};
    const chains: Bundle['chains'] = [];
    const entries = new Map<string, ChainEntry>();
    for (const chain of list.filter((listed) => listed.version === version.id)) {
      const { id, anchor } = chain;
      const { program, steps } = await readChain(store, chain, list);
      const entry = version.chains[anchor] as ChainEntry;
      const standings = Object.entries(entry.steps).filter(([step]) => Object.hasOwn(program.steps, step));
      chains.push({ id, anchor, program, steps });
      entries.set(anchor, {
        ...entry,
        file: `${slug(version.agent)}.${slug(anchor)}.${id}.json`,
        digest: programDigest(program),
        steps: Object.fromEntries(standings.map(([step, standing]) => [step, atRest(standing)])),
      });
    }
    const current = catalog.snapshots[version.signature]?.name === version.snapshot;
    bundles.push({ version: { ...version, model, tools, chains: Object.fromEntries(entries) }, current, chains });
  }
  return bundles;
}

export function bundleWith(bundles: Bundle[], chainId: string | undefined): Bundle | undefined {
  return bundles.find(({ chains }) => chains.some(({ id }) => id === chainId));
}
