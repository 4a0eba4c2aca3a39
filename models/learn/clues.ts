// Chooses the conditions that the ranker reads beside the messages.

import type { Condition } from '../../runtime/core/chain/condition.js';
import { Scorer } from '../branches/scorer.js';
import type { Test } from '../branches/splits.js';
import { limitsOn, tableOfFacts } from '../branches/splits.js';
import { bestLimit } from '../branches/tree.js';
import type { Case } from '../case.js';
import { spansTasks } from '../case.js';
import type { Hypothesis } from '../synthesis/hypothesis.js';
import type { Synthesis } from '../synthesis/synthesis.js';
import type { Labelled } from '../training/classifier.js';
import { gainAbout, rowsOf } from '../training/gain.js';

export interface Question {
  cases: Case[];
  /** One for each case. The first of its right labels is the exclusive one. */
  examples: Labelled[];
  reads: string[];
  hypotheses: Hypothesis[];
  /** The tests that are about rules, and not about facts. */
  onRules: Test[];
}

/** The ranker reads the words of these by itself. */
function isWordOfTalk(condition: Condition): boolean {
  return condition.kind === 'mentions' && ['message', 'messages', 'reply'].includes(condition.source.kind);
}

/** The tests that say most about the exclusive label or about one of the reads. Of those that say the same, the plainest stays. */
export function cluesAbout({ cases, examples, reads, hypotheses, onRules }: Question, synthesis: Synthesis): Test[] {
  const { settings } = synthesis;
  const { mostClues, leastClueGain, limitsTried } = settings.classifier;
  const { tests, measures } = tableOfFacts(cases, hypotheses, synthesis);
  const winners = new Scorer(examples.map(({ right }) => right[0] ?? ''));
  const limits = measures.flatMap((measure) => [
    ...bestLimit(measure, winners, settings),
    ...limitsOn(measure, limitsTried),
  ]);
  const rowsWhere = (holds: (example: Labelled) => boolean): number[] =>
    [...examples.keys()].filter((row) => holds(examples[row] as Labelled));
  const gainsAboutReads = reads.map((read) =>
    gainAbout(
      rowsWhere(({ right }) => right.includes(read)),
      cases.length,
      rowsWhere(({ among }) => among?.includes(read) === true),
    ),
  );

  const isShared = ({ yes }: Test): boolean =>
    spansTasks(
      yes.map((row) => cases[row] as Case),
      settings.tasksPerAction,
    );
  const candidates = [...onRules, ...tests.filter(({ condition }) => !isWordOfTalk(condition)), ...limits].filter(
    isShared,
  );
  const columns = candidates.map(({ yes }) => rowsOf(yes, cases.length));
  // Each question gets its share of the clues, or the commonest would take them all.
  const rankings = [
    candidates.map(({ yes }) => winners.gainOf(yes)),
    ...gainsAboutReads.map((gainOf) => columns.map(gainOf)),
  ];
  const places = rankings.flatMap((gains, question) => {
    const telling = [...gains.keys()].filter((index) => (gains[index] as number) >= leastClueGain);
    const distinct = new Map(
      telling.toReversed().map((index) => [`${candidates[index]?.yes.length} ${gains[index]?.toFixed(6)}`, index]),
    );
    const best = [...distinct.values()].sort((a, b) => (gains[b] as number) - (gains[a] as number));
    return best.map((index, rank) => ({ index, place: question ? rank * reads.length : rank }));
  });
  const chosen = new Set(places.sort((a, b) => a.place - b.place).map(({ index }) => index));
  return [...chosen].slice(0, mostClues).map((index) => candidates[index] as Test);
}
