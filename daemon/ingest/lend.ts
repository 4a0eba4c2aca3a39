// Gives an agent's live versions an imported one for their neighbour, whichever of them came first.

import { generalise } from '../../models/templates.js';
import type { Setup } from '../../runtime/core/guard/trace.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { fill, type Template } from '../../runtime/core/text/template.js';
import type { Store } from '../store/tables.js';

interface Described {
  snapshot: string;
  template: string;
  /** A `Setup`. */
  text: string;
}

/** How many of an agent's imported versions, and of its others, are compared. */
const MOST_COMPARED = 20;

const fixedText = ({ template }: Described): string => (JSON.parse(template) as Template).join('');

export function describedVersions(store: Store) {
  return store
    .selectFrom('versions')
    .innerJoin('texts', 'texts.hash', 'versions.setup')
    .select(['versions.id', 'snapshot', 'template', 'text']);
}

/** Whether they agree in what a log can be relied on to hold: the model, the prompt, and the tools' names if any. */
export function matches(imported: Described, live: Described): boolean {
  const [logged, setup] = [imported, live].map(({ text }) => JSON.parse(text)) as [Setup, Setup];
  const names = ({ tools }: Setup): string => tools.map(({ name }) => name).join();
  return (
    [setup.model, live.snapshot].includes(logged.model) &&
    (!logged.tools.length || names(logged) === names(setup)) &&
    fill(JSON.parse(imported.template), fixedText(live)) !== undefined
  );
}

/** A live neighbour that has a promoted chain is kept. */
export async function lendImports(store: Store, scope: string, agent: string): Promise<void> {
  const versions = describedVersions(store).where('scope', '=', scope).where('agent', '=', agent).limit(MOST_COMPARED);
  const lenders = await versions
    .innerJoin('chains', 'chains.version', 'versions.id')
    .where('imported', '=', 1)
    .groupBy(['versions.id', 'texts.hash'])
    .having(({ fn }) => fn.max('cases'), '>=', SETTINGS.hotCount)
    .orderBy(({ fn }) => fn.sum('cases'), 'desc')
    .execute();
  const [largest] = lenders;
  if (!largest) return;
  const serving = store
    .selectFrom('chains')
    .innerJoin('versions', 'versions.id', 'chains.version')
    .select('version')
    .where('state', '=', 'promoted')
    .where('imported', '=', 0);
  const borrowers = await versions
    .where('imported', '=', 0)
    .where((row) => row.or([row('neighbour', 'is', null), row('neighbour', 'not in', serving)]))
    .orderBy('versions.seen_at', 'desc')
    .execute();
  for (const live of borrowers) {
    const { id } =
      lenders.find((lender) => matches(lender, live)) ??
      lenders.find(({ template }) => generalise(JSON.parse(template), fixedText(live))) ??
      largest;
    await store.updateTable('versions').set({ neighbour: id }).where('id', '=', live.id).execute();
  }
}
