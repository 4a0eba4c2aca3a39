// Learns how strange a text may be for a write to be served on it.

import type { Support, Wording } from '../../runtime/core/chain/support.js';
import { boundValuesOf } from '../../runtime/core/guard/observe.js';
import { clauseWords, readClause, strangeness } from '../../runtime/core/guard/wording.js';
import { TURNING_WORDS } from '../../runtime/core/languages/turning-words.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Passage } from '../../runtime/core/text/tokens.js';
import { isUnspaced } from '../../runtime/core/text/tokens.js';
import type { Case } from '../case.js';
import { countTasks, totalWeight } from '../case.js';

/** How many tasks show each feature. */
function tasksShowing<Feature>(cases: Case[], featuresOf: (index: number) => Feature[]): Map<Feature, number> {
  const tasks = new Map<Feature, Set<string>>();
  for (const [index, { task }] of cases.entries()) {
    for (const feature of featuresOf(index)) tasks.set(feature, (tasks.get(feature) ?? new Set<string>()).add(task));
  }
  return new Map(Array.from(tasks, ([feature, { size }]) => [feature, size]));
}

/** The words of the tools' names. */
function actionWords({ turn }: Case): string[] {
  const names = turn.calls.map(({ name }) => name.split(/__|[.:/]/).at(-1) ?? name);
  return names.flatMap(
    (name) =>
      name
        .replace(/([a-z])([A-Z])/g, '$1 $2')
        .toLowerCase()
        .match(/\p{L}+/gu) ?? [],
  );
}

/** `allowance` is the share of the rule's own cases that may be turned away, had their tasks not been seen. */
function wordingOf(cases: Case[], textOf: (example: Case) => Passage, allowance: number, settings: Settings): Wording {
  const { keyShare, shortestKey, casesForRequired } = settings.wording;
  const words = cases.map((example) => clauseWords(textOf(example), boundValuesOf(example.context, example.turn)));
  const tasks = countTasks(cases);
  const common = [...tasksShowing(cases, (index) => words[index]?.flat() ?? [])]
    .filter(([, count]) => count >= Math.max(settings.tasksPerAction, keyShare * tasks))
    .filter(([word]) => !TURNING_WORDS.has(word) && (word.length >= shortestKey || isUnspaced(word)));
  const keys = common.map(([word]) => word).sort();
  const isAlwaysThere = (word: string): boolean => words.every((clauses) => clauses.flat().includes(word));
  const actions = [...new Set(cases.slice(0, 1).flatMap(actionWords))];

  const clauses = words.map((all) => all.map((clause) => readClause(clause, { keys, actions })));
  const fingerprintsIn = (index: number): number[] =>
    clauses[index]?.flatMap(({ phrases }) => phrases.map(({ fingerprint }) => fingerprint)) ?? [];
  const showing = tasksShowing(cases, fingerprintsIn);
  const scores = clauses.map((all) => strangeness(all, ({ fingerprint }) => showing.get(fingerprint) === 1));
  // Audits stand for the familiar texts that were served, and live cases are mostly the strange ones.
  const fromStrangest = cases.map(({ weight }, index) => ({ weight, score: scores[index] as number }));
  fromStrangest.sort((a, b) => b.score - a.score);
  let left = allowance * totalWeight(cases);
  const firstKept = fromStrangest.find(({ weight }) => {
    left -= weight;
    return left < 0;
  });
  return {
    keys,
    actions,
    required: tasks >= casesForRequired ? keys.filter(isAlwaysThere) : [],
    known: [...showing.keys()].sort((a, b) => a - b),
    limit: Math.min(firstKept?.score ?? 0, settings.wording.strangest),
  };
}

export function learnWording(cases: Case[], budget: number, settings: Settings): Support['wording'] {
  const { allowance, strictAllowance, strictBelow, replyShare } = settings.wording;
  const share = budget < strictBelow ? strictAllowance : allowance;
  const replyOf = ({ context }: Case): Passage => context.answeredReply ?? { text: '' };
  const followsReplies = cases.some(({ context }) => context.answeredReply);
  const forReply = followsReplies ? replyShare * share : 0;
  return {
    message: wordingOf(cases, ({ context }) => context.message, share - forReply, settings),
    ...(followsReplies && { reply: wordingOf(cases, replyOf, forReply, settings) }),
  };
}
