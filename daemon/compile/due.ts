// Decides which versions are due for a compile.
import { groupBy, sumBy } from '../../runtime/core/group.js';
import type { Settings } from '../../runtime/core/settings.js';
import { type ChainCounts, chainsOfGrownVersions } from '../store/chains.js';
import type { Store } from '../store/store.js';

export interface DueVersion {
  id: string;
  chains: ChainCounts[];
  /** When it was last compiled. */
  compiledAt: number;
}

function isDue({ chains, compiledAt }: DueVersion, growth: number, now: number, settings: Settings): boolean {
  const backoff = 2 ** Math.max(...chains.map(({ failures }) => failures));
  if (now - compiledAt > backoff * settings.recompileAfterMs) return true;
  // A chain whose cases were retired is learned again at once. So is a borrowed one, whose first cases decide what resumes.
  const isUrgent = chains.some(
    ({ cases, compiled_cases, revisions, borrowed }) =>
      cases > compiled_cases && (borrowed ? compiled_cases < settings.hotCount : revisions && !compiled_cases),
  );
  const compiled = Math.min(
    settings.casesPerAgent,
    sumBy(chains, ({ compiled_cases }) => compiled_cases),
  );
  const wanted = isUrgent || !compiled ? 1 : Math.max(settings.leastGrowth, growth * compiled);
  return sumBy(chains, ({ cases, compiled_cases }) => Math.max(0, cases - compiled_cases)) >= backoff * wanted;
}

/** The smallest first. `growth` is the share by which a version's cases must have grown. `only` names the one to look at. */
export async function dueVersions(store: Store, growth: number, only?: string): Promise<DueVersion[]> {
  const { now, settings } = store.environment;
  const sizeOf = ({ chains }: DueVersion): number => sumBy(chains, ({ cases }) => cases);
  return Array.from(groupBy(await chainsOfGrownVersions(store, only), ({ version }) => version))
    .map(([id, chains]) => ({ id, chains, compiledAt: Math.max(...chains.map(({ compiled_at }) => compiled_at)) }))
    .filter((version) => isDue(version, growth, now(), settings))
    .sort((a, b) => sizeOf(a) - sizeOf(b));
}
