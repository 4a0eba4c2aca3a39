// Decides whether an agent's messages are worth embedding.

import type { Settings } from '../../runtime/core/settings.js';
import { wordsOf } from '../../runtime/core/text/tokens.js';
import type { Case } from '../case.js';
import { sharedFeatures } from '../training/descent.js';

/** Whether the messages are open text. Where nearly every word recurs, words alone tell them apart. */
export function needsEmbeddings(cases: Case[], settings: Settings): boolean {
  const { casesForEmbedding, openShare } = settings.classifier;
  const shared = new Set(sharedFeatures(cases, ({ context }) => wordsOf(context.message), settings.tasksPerWord));
  const novel = cases.filter(({ context }) => [...wordsOf(context.message)].some((word) => !shared.has(word)));
  return cases.length >= casesForEmbedding && novel.length > openShare * cases.length;
}
