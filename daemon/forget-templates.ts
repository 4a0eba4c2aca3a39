// Takes what is forgotten out of prompt templates, whose fixed text was copied from prompts.
import { findClock } from '../runtime/core/text/clock.js';
import { fill, type Template } from '../runtime/core/text/template.js';
import { applyEvent } from './store/apply.js';
import { chainsOfVersion } from './store/chains.js';
import { loadTexts } from './store/content.js';
import { inBatches } from './store/limits.js';
import { promptsNewestFirst } from './store/steps.js';
import type { Store } from './store/store.js';
import { loadVersion, updateVersion } from './store/versions.js';

async function loadPrompts(store: Store, hashes: string[]): Promise<string[]> {
  return [...(await loadTexts(store, hashes)).values()].map((text) => findClock(text).text);
}

async function fitsAny(store: Store, template: Template, hashes: string[]): Promise<boolean> {
  for (const batch of inBatches(hashes)) {
    if ((await loadPrompts(store, batch)).some((prompt) => fill(template, prompt))) return true;
  }
  return false;
}

/**
 * A template that fits a remaining step's prompt holds nothing that this prompt does not hold too. Any other starts
 * again from the newest prompt that is left. Gives the chains that lost their programs by that.
 */
export async function forgetTemplate(store: Store, id: string): Promise<string[]> {
  const version = await loadVersion(store, id);
  if (!version) return [];
  const remaining = await promptsNewestFirst(store, id);
  if (await fitsAny(store, JSON.parse(version.template), remaining)) return [];
  const [newest = ''] = await loadPrompts(store, remaining.slice(0, 1));
  await updateVersion(store, id, { template: JSON.stringify([newest]), quiet: 0, certificates: null });
  const chains = await chainsOfVersion(store, id);
  const ids = chains.map((chain) => chain.id);
  await applyEvent(store, ids, { type: 'unlearned' });
  return chains.filter(({ revision }) => revision !== undefined).map((chain) => chain.id);
}
