// Decides which chains are due for a compile.
import { type GrownChain, grownChains } from '../store/chains.js';
import type { Store } from '../store/store.js';

/** `growth` is the share by which a chain's cases must have grown. `only` names the one chain to look at. */
export async function dueChains(store: Store, growth: number, only?: string): Promise<GrownChain[]> {
  const { now, settings } = store.environment;
  return (await grownChains(store, only)).filter(({ cases, compiled_cases, compiled_at, failures }) => {
    const backoff = 2 ** failures;
    if (now() - compiled_at > backoff * settings.recompileAfterMs) return true;
    // The first cases of a chain that has borrowed its program decide whether its rules resume.
    const least = compiled_cases < settings.hotCount ? 1 : settings.leastGrowth;
    const wanted = Math.max(least, growth * Math.min(compiled_cases, settings.casesPerChain));
    return cases - compiled_cases >= backoff * wanted;
  });
}
