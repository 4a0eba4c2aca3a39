// Reads from the store all that one chain is compiled from.

import { assignTasks, type Case } from '../../models/case.js';
import type { Lesson } from '../../models/compile/compile.js';
import { sharedFeatures } from '../../models/training/training.js';
import { wordsOf } from '../../runtime/core/chain/condition.js';
import type { Config } from '../../runtime/core/config.js';
import { type Json, walk } from '../../runtime/core/json.js';
import { policyFor, poolOf } from '../../runtime/core/policy.js';
import { loadCases, loadTexts } from '../store/cases.js';
import type { Store } from '../store/tables.js';

const CASES_FOR_EMBEDDING = 30;
const OPEN_SHARE = 0.05;

/** Whether the messages are open text. Where nearly every word recurs, words alone tell them apart. */
export function needsEmbeddings(cases: Case[]): boolean {
  const shared = new Set(sharedFeatures(cases, ({ scene }) => wordsOf(scene.message)));
  const novel = cases.filter(({ scene }) => [...wordsOf(scene.message)].some((word) => !shared.has(word)));
  return cases.length >= CASES_FOR_EMBEDDING && novel.length > OPEN_SHARE * cases.length;
}

export async function loadLesson(store: Store, chain: string, config: Config): Promise<Lesson> {
  const { anchor, template, setup, agent, neighbour, pinned_after, ...last } = await store
    .selectFrom('chains')
    .innerJoin('versions', 'versions.id', 'chains.version')
    .select(['anchor', 'template', 'setup', 'agent', 'neighbour', 'program', 'evidence', 'compiled_cases', 'borrowed'])
    .select('pinned_after')
    .where('chains.id', '=', chain)
    .executeTakeFirstOrThrow();
  const lent = await store
    .selectFrom('chains')
    .select('program')
    .where('version', '=', neighbour ?? '')
    .where('anchor', '=', anchor)
    .executeTakeFirst();
  const parts = walk(JSON.parse((await loadTexts(store, [setup])).get(setup) ?? '{}') as Json);
  const policy = policyFor(config, agent);
  return {
    anchor,
    cases: assignTasks(await loadCases(store, chain, JSON.parse(template), pinned_after ?? 0)),
    listed: new Set(parts.flatMap(([path, value]) => (path.at(-2) === 'enum' ? [value] : []))),
    poolOf: (tools) => poolOf(policy, tools),
    last:
      pinned_after === null && last.program && last.evidence && last.compiled_cases && !last.borrowed
        ? { program: JSON.parse(last.program), evidence: JSON.parse(last.evidence) }
        : undefined,
    pinned: pinned_after !== null && last.program ? JSON.parse(last.program) : undefined,
    neighbour: lent?.program ? JSON.parse(lent.program) : undefined,
  };
}
