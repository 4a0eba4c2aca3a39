// Trains the classifier that chooses a chain's rule from the messages together with what the run has found out.

import type { Condition } from '../../runtime/core/chain/condition.js';
import type { Classifier } from '../../runtime/core/inference/classifier.js';
import type { Settings } from '../../runtime/core/settings.js';
import { spansTasks } from '../case.js';
import { trainClassifier } from '../training/classifier.js';
import type { Labels } from './labels.js';
import { UNEXPLAINED } from './labels.js';
import { Scorer } from './scorer.js';
import type { Table, Test } from './splits.js';
import { limitsOn } from './splits.js';
import { bestLimit } from './tree.js';

/** The classifier reads the words of these by itself. */
function isWordOfTalk(condition: Condition): boolean {
  return condition.kind === 'mentions' && ['message', 'messages', 'reply'].includes(condition.source.kind);
}

/** The tests that say most about the labels. Of those that hold in the very same cases, the plainest is kept. */
function cluesIn({ cases, tests, measures }: Table, labels: string[], settings: Settings): Test[] {
  const { mostClues, leastClueGain } = settings.classifier;
  const scorer = new Scorer(labels);
  const limits = measures.flatMap((measure) => [
    ...bestLimit(measure, scorer, settings),
    ...limitsOn(measure, settings.forest.limits),
  ]);
  const telling = [...tests.filter(({ condition }) => !isWordOfTalk(condition)), ...limits]
    .map((test) => ({ test, gain: scorer.gainOf(test.yes) }))
    .filter(
      ({ test, gain }) =>
        gain >= leastClueGain &&
        spansTasks(
          test.yes.flatMap((row) => cases[row] ?? []),
          settings.tasksPerAction,
        ),
    );
  const distinct = new Map(telling.toReversed().map((one) => [`${one.test.yes.length} ${one.gain.toFixed(6)}`, one]));
  return [...distinct.values()]
    .sort((a, b) => b.gain - a.gain)
    .slice(0, mostClues)
    .map(({ test }) => test);
}

export function trainChooser(
  table: Table,
  labels: Labels,
  settings: Settings,
): { classifier: Classifier; clues: Condition[] } | undefined {
  const { cases } = table;
  const ids = new Set(labels.rulesIn(cases).map(({ id }) => id));
  const names = labels.of(cases).map((id) => (ids.has(id) ? id : UNEXPLAINED));
  const clues = cluesIn(table, names, settings);
  const labelled = cases.map(({ context, task }, row) => ({
    context,
    task,
    label: names[row] as string,
    clues: [] as number[],
  }));
  for (const [position, { yes }] of clues.entries()) for (const row of yes) labelled[row]?.clues.push(position);
  const classifier = trainClassifier(labelled, settings);
  return classifier && { classifier, clues: clues.map(({ condition }) => condition) };
}
