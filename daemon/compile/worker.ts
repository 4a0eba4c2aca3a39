// Compiles one chain in a worker thread. It only reads the store.

import { compile } from '../../models/compile/compile.js';
import { usesEmbedding } from '../../runtime/core/chain/chain.js';
import type { Config } from '../../runtime/core/config.js';
import { keepHeapSmall } from '../heap.js';
import { loadVectors } from '../store/cases.js';
import { openStore, type Place } from '../store/open.js';
import { loadLesson, needsEmbeddings } from './training-set.js';

export interface Job {
  place: Place;
  chain: string;
  config: Config;
  /** `ask`: give back the texts that lack an embedding, if there are any. `stored`: make do without those. */
  embeddings: 'ask' | 'stored' | 'off';
}

export type JobResult =
  { missing: string[] } | { program: string; evidence: string; borrowed: boolean; through: number };

keepHeapSmall();

export default async function work({ place, chain, config, embeddings }: Job): Promise<JobResult> {
  const store = await openStore(place);
  try {
    const lesson = await loadLesson(store, chain, config);
    const wanted = lesson.pinned ? usesEmbedding(lesson.pinned) : needsEmbeddings(lesson.cases);
    const missing = embeddings !== 'off' && wanted ? await loadVectors(store, lesson.cases) : [];
    if (missing.length && embeddings === 'ask') return { missing };
    const lacking = new Set(missing);
    // A few cases may have come since the texts were embedded. They wait for the next compile.
    const cases = lesson.cases.filter(({ scene }) => !lacking.has(scene.message.text));
    const { program, evidence, borrowed } = compile({ ...lesson, cases });
    return {
      program: JSON.stringify(program),
      evidence: JSON.stringify(evidence),
      borrowed,
      through: evidence.through,
    };
  } finally {
    await store.destroy();
  }
}
