// Reads from the store each version that has chains, with all that is needed to check or run them elsewhere.

import { readCatalog } from '../../daemon/publish/catalog.js';
import { listChains, type RuleReport, readChain } from '../../daemon/store/reports/chains.js';
import { readVersion } from '../../daemon/store/reports/versions.js';
import type { Store } from '../../daemon/store/store.js';
import type { ChainEntry, Standing } from '../../runtime/core/chain/catalog.js';
import type { Chain, Program } from '../../runtime/core/chain/chain.js';
import { programDigest } from '../../runtime/core/chain/chain-file.js';
import type { Config } from '../../runtime/core/config.js';
import { parseAnchor } from '../../runtime/core/messages/anchor.js';
import type { Settings } from '../../runtime/core/settings.js';
import { slug } from '../text/names.js';
import type { ExportedVersion } from './files.js';

export interface Bundle {
  version: ExportedVersion;
  /** Whether its snapshot is the one that responses last named. Otherwise no request comes to it. */
  current: boolean;
  chains: { id: string; anchor: string; program: Program; rules: RuleReport[] }[];
}

/** Nothing watches an exported rule, so a doubtful one is not promoted, and no running score makes noise in a diff. */
function atRest({ state, drift, ...standing }: Standing, { suspendAt }: Settings): Standing {
  const doubtful = state === 'promoted' && drift > suspendAt;
  return { state: doubtful ? 'shadow' : state, ...standing, missRate: 0, young: false, drift: 0 };
}

export async function readBundles(
  store: Store,
  config: Config,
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
      const { program, rules } = await readChain(store, chain, list, config);
      const entry = version.chains[anchor] as ChainEntry;
      const standings = Object.entries(entry.steps).filter(([rule]) => Object.hasOwn(program.rules, rule));
      chains.push({ id, anchor, program, rules });
      entries.set(anchor, {
        ...entry,
        file: `${slug(version.agent)}.${slug(anchor)}.${id}.json`,
        digest: programDigest(program),
        steps: Object.fromEntries(
          standings.map(([rule, standing]) => [rule, atRest(standing, store.environment.settings)]),
        ),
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

export function chainsIn(bundle: Bundle | undefined): Chain[] {
  return (bundle?.chains ?? []).map(({ id, anchor, program }) => ({ id, anchor: parseAnchor(anchor), program }));
}
