// Says in the store what may be served. Each home mirrors that in its files.
import {
  CATALOG_FORMAT,
  type Catalog,
  type ChainEntry,
  type Standing,
  type VersionEntry,
} from '../../runtime/core/chain/catalog.js';
import { groupBy } from '../../runtime/core/group.js';
import type { Settings } from '../../runtime/core/settings.js';
import { nativeDigest } from '../../runtime/shim/system.js';
import type { RuleState } from '../lifecycle/state.js';
import { catalogRows } from '../store/catalog.js';
import { getMeta, setMeta } from '../store/meta.js';
import type { Store } from '../store/store.js';
import type { VersionRow } from '../store/tables.js';

function standingOf(rule: RuleState, settings: Settings): Standing {
  const { state, kind, budget, threshold, cases, misses, drift, demotions } = rule;
  const missRate = misses / (cases || 1);
  return { state, kind, budget, threshold, missRate, young: cases < settings.youngCases, drift, demotions };
}

/** For each signature: the snapshot that responses last named, and since when they have named no other. */
function snapshotsOf(versionsByLastSeen: VersionRow[]): Catalog['snapshots'] {
  const bySignature = [...groupBy(versionsByLastSeen, ({ signature }) => signature)];
  const snapshots: Catalog['snapshots'] = {};
  for (const [signature, versions] of bySignature.sort(([a], [b]) => (a < b ? -1 : 1))) {
    const name = versions.at(-1)?.snapshot ?? '';
    const lastOther = versions.findLast(({ snapshot }) => snapshot !== name);
    snapshots[signature] = { name, since: (lastOther?.seen_at ?? 0) + 1 };
  }
  return snapshots;
}

/** Everything in it is in a fixed order, so that the same catalog has the same digest. */
export async function readCatalog(store: Store): Promise<Catalog> {
  const rows = await catalogRows(store);
  const chainsOf = groupBy(rows.chains, ({ version }) => version);
  const rulesOf = groupBy(rows.rules, ({ chain }) => chain);
  const versions: VersionEntry[] = [];
  for (const { id, signature, scope, agent, snapshot, template } of rows.versions) {
    const chains = chainsOf.get(id)?.map(({ id, anchor, revision, state, disabled }): [string, ChainEntry] => {
      const standings = (rulesOf.get(id) ?? []).map((rule) => [
        rule.step,
        standingOf(rule, store.environment.settings),
      ]);
      return [
        anchor,
        { id, revision, state, disabled: disabled ? true : undefined, steps: Object.fromEntries(standings) },
      ];
    });
    if (!chains) continue;
    versions.push({
      id,
      signature,
      scope,
      agent,
      snapshot,
      template: JSON.parse(template),
      stateful: rows.stateful.some((marked) => marked.scope === scope && marked.agent === agent) || undefined,
      chains: Object.fromEntries(chains),
    });
  }
  versions.sort((a, b) => (a.id < b.id ? -1 : 1));
  return { ...CATALOG_FORMAT, versions, snapshots: snapshotsOf(rows.versions) };
}

/** This is the last thing that a writer does, if it may have changed what is served. */
export async function announce(store: Store): Promise<void> {
  const text = JSON.stringify(await readCatalog(store));
  if (nativeDigest(text) === (await getMeta(store, 'catalog digest'))) return;
  await setMeta(store, 'catalog', text);
  await setMeta(store, 'catalog digest', nativeDigest(text));
}
