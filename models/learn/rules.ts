// Finds an agent's rules, from its cases at all anchors together: fixed actions that cover many cases, and an open one
// for each tool that those serve badly.

import type { Program } from '../../runtime/core/chain/chain.js';
import { groupBy, sumBy } from '../../runtime/core/group.js';
import type { VectorOf } from '../../runtime/core/meaning/meaning.js';
import type { Terms } from '../../runtime/core/messages/agreement.js';
import type { Models } from '../../runtime/core/operators/operator.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { countOpenings } from '../case.js';
import { bySeq } from '../certify/trial.js';
import type { ProseTerms } from '../replies/fields.js';
import { FieldLearner } from '../replies/fields.js';
import { ReplyLearner } from '../replies/hypotheses.js';
import { Answers } from '../synthesis/answers.js';
import { cover } from '../synthesis/cover.js';
import type { Hypothesis } from '../synthesis/hypothesis.js';
import type { Training } from '../synthesis/open.js';
import { openHypothesis, subjectOf } from '../synthesis/open.js';
import { Synthesis } from '../synthesis/synthesis.js';

export interface Rules {
  hypotheses: Hypothesis[];
  /** Actions of the last fit that would still do, and were passed over for wider ones. */
  replaced: Hypothesis[];
  /** The trained models that their arguments need. */
  models: Models;
  /** See `Habits`. */
  plain: string[];
  synthesis: Synthesis;
}

export interface LastFit {
  programs: Program[];
  models: Models[];
  /** The newest case that it saw. */
  through: number;
}

type Means = ProseTerms & { terms: Terms; vectorOf: VectorOf; settings: Settings };

function withOpenActions(fixed: Map<Hypothesis, Case[]>, answers: Case[], training: Training): Hypothesis[] {
  const { settings, terms } = training.synthesis;
  const { majorShare, leftOver, leastOpenings, fewActions, nearlyAll } = settings.openActions;
  const kept = new Set(fixed.keys());
  const withSubject = answers.filter((example) => subjectOf(example) !== undefined);
  for (const [subject, group] of groupBy(withSubject, (example) => subjectOf(example) ?? '')) {
    const rivals = [...fixed].filter(([, [first]]) => first && subjectOf(first) === subject);
    const explainedBy = (actions: typeof rivals): number => sumBy(actions, ([, added]) => added.length);
    const isMajor = ([, added]: [Hypothesis, Case[]]): boolean => added.length >= majorShare * group.length;
    const explained = explainedBy(rivals.filter((action) => !action[0].resolves || isMajor(action)));
    // Several calls of a read may be right at once, and only an open action can weigh those against each other.
    const isRead = terms.kindOf([subject]) === 'read' && subject !== '';
    const isCovered = isRead
      ? explained >= nearlyAll * group.length
      : explained >= (1 - leftOver) * group.length ||
        explainedBy(rivals.slice(0, fewActions)) >= nearlyAll * group.length;
    if (isCovered || countOpenings(group) < leastOpenings) continue;
    const open = openHypothesis(subject, group, explained, training);
    if (!open) continue;
    kept.add(open);
    for (const action of rivals) if (!isMajor(action)) kept.delete(action[0]);
  }
  return [...kept];
}

/** `byAnchor` holds the cases of each anchor. The last fit's actions are tried first, and its models are gone on from. */
export function findRules(byAnchor: Case[][], last: LastFit, means: Means): Rules {
  const { listed, terms, vectorOf, settings } = means;
  const synthesis = new Synthesis(listed, settings, terms);
  synthesis.startFrom(last.programs, last.through);
  const cases = byAnchor.flat().sort(bySeq);
  const answers = byAnchor.flatMap((group) => group.flatMap(new Answers(group, terms, settings).of)).sort(bySeq);

  const replies = terms.match.replies === 'meaning' ? new ReplyLearner(cases, vectorOf, settings) : undefined;
  const fields = replies && new FieldLearner(cases, means, vectorOf, settings);
  const byMeaning = [replies, fields].flatMap((learner) => learner?.hypotheses(answers, synthesis) ?? []);
  const possible = synthesis.hypotheses(answers, byMeaning);
  const fixed = cover(possible, answers, settings);
  const replaced = possible.filter((one) => synthesis.known.includes(one) && !fixed.has(one));

  const models: Models = { classifiers: {}, taggers: {} };
  const hypotheses = withOpenActions(fixed, answers, { synthesis, cases, models, last: last.models });
  return { hypotheses, replaced, models, plain: replies?.plain ?? [], synthesis };
}

/** The clauses of replies whose embeddings a fit will ask for. */
export function clausesToEmbed(cases: Case[], prose: ProseTerms, settings: Settings): string[] {
  const inFields = new FieldLearner(cases, prose, () => undefined, settings).textsToEmbed(cases);
  return [...new ReplyLearner(cases, () => undefined, settings).textsToEmbed(cases), ...inFields];
}
