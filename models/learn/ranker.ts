// Trains the ranker that chooses among a chain's rules, from the messages and from what the run has found out.

import type { Condition } from '../../runtime/core/chain/condition.js';
import { clueFeature } from '../../runtime/core/inference/classifier.js';
import type { Ranker } from '../../runtime/core/inference/ranker.js';
import { canonical } from '../../runtime/core/json.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Labels } from '../branches/labels.js';
import { UNEXPLAINED } from '../branches/labels.js';
import { Scorer } from '../branches/scorer.js';
import type { Table, Test } from '../branches/splits.js';
import { limitsOn } from '../branches/splits.js';
import { bestLimit } from '../branches/tree.js';
import type { Case } from '../case.js';
import { spansTasks } from '../case.js';
import type { Hypothesis } from '../synthesis/hypothesis.js';
import { trainClassifier } from '../training/classifier.js';

/** The ranker reads the words of these by itself. */
function isWordOfTalk(condition: Condition): boolean {
  return condition.kind === 'mentions' && ['message', 'messages', 'reply'].includes(condition.source.kind);
}

/** The tests that say most about any of these labellings. Of those that hold in the very same cases, the plainest is kept. */
function cluesIn({ cases, tests, measures }: Table, labellings: string[][], settings: Settings): Test[] {
  const { mostClues, leastClueGain, limitsTried } = settings.classifier;
  const scorers = labellings.map((labels) => new Scorer(labels));
  const limits = measures.flatMap((measure) => [
    ...scorers.slice(0, 1).flatMap((scorer) => bestLimit(measure, scorer, settings)),
    ...limitsOn(measure, limitsTried),
  ]);
  const isShared = ({ yes }: Test): boolean =>
    spansTasks(
      yes.map((row) => cases[row] as Case),
      settings.tasksPerAction,
    );
  const telling = [...tests.filter(({ condition }) => !isWordOfTalk(condition)), ...limits]
    .map((test) => ({ test, gain: Math.max(...scorers.map((scorer) => scorer.gainOf(test.yes))) }))
    .filter(({ test, gain }) => gain >= leastClueGain && isShared(test));
  const distinct = new Map(telling.toReversed().map((one) => [`${one.test.yes.length} ${one.gain.toFixed(6)}`, one]));
  return [...distinct.values()]
    .sort((a, b) => b.gain - a.gain)
    .slice(0, mostClues)
    .map(({ test }) => test);
}

/** A clue's feature is named by its position, which changes from one fit to the next. */
function withCluesAt(clues: Condition[], last: Ranker): Ranker {
  const now = new Map(clues.map((clue, position) => [canonical(clue), clueFeature(position)]));
  const renamed = new Map(last.clues.map((clue, position) => [clueFeature(position), now.get(canonical(clue))]));
  return { ...last, features: last.features.map((name) => (renamed.has(name) ? (renamed.get(name) ?? '\0') : name)) };
}

export interface Contest {
  table: Table;
  /** Says which one of the rules that exclude each other is right in each case. */
  exclusive: Labels;
  /** The rules that can be right beside others. */
  reads: Hypothesis[];
  last?: Ranker;
}

export function trainRanker({ table, exclusive, reads, last }: Contest, settings: Settings): Ranker {
  const { cases } = table;
  const rivals = [UNEXPLAINED, ...exclusive.rulesIn(cases).map(({ id }) => id)];
  const winners = exclusive.of(cases).map((id) => (rivals.includes(id) ? id : UNEXPLAINED));
  const rightReads = cases.map((example) => reads.filter(({ explains }) => explains(example)).map(({ id }) => id));
  const ofReads = reads.map(({ id }) => rightReads.map((right) => String(right.includes(id))));
  const tests = cluesIn(table, [winners, ...ofReads.slice(0, settings.classifier.readsWithClues)], settings);

  const examples = cases.map((example, row) => ({
    context: example.context,
    task: example.task,
    right: [winners[row] as string, ...(rightReads[row] as string[])],
    unknown: reads
      .filter(({ resolves, isMoot }) => resolves?.(example) === false || isMoot?.(example))
      .map(({ id }) => id),
    clues: [] as number[],
  }));
  for (const [position, { yes }] of tests.entries()) for (const row of yes) examples[row]?.clues.push(position);

  const clues = tests.map(({ condition }) => condition);
  const labels = [...rivals, ...reads.map(({ id }) => id)];
  const problem = { examples, labels, exclusive: rivals.length, last: last && withCluesAt(clues, last) };
  return { ...trainClassifier(problem, settings), clues, exclusive: rivals.length };
}
