// Chooses a chain's actions: fixed ones that cover many cases, and an open one for each tool that those serve badly.

import { groupBy, sumBy } from '../../runtime/core/group.js';
import type { Models } from '../../runtime/core/operators/operator.js';
import type { Case } from '../case.js';
import { countOpenings } from '../case.js';
import { cover } from '../synthesis/cover.js';
import type { Hypothesis } from '../synthesis/hypothesis.js';
import { openHypothesis, subjectOf } from '../synthesis/open.js';
import type { Synthesis } from '../synthesis/synthesis.js';

/** `given` compete with those that it finds. Adds the models that open actions need to `models`. */
export function chooseActions(cases: Case[], given: Hypothesis[], synthesis: Synthesis, models: Models): Hypothesis[] {
  const { settings } = synthesis;
  const { majorShare, leftOver, leastOpenings, fewActions, nearlyAll } = settings.openActions;
  let picked = cover(synthesis.hypotheses(cases, given), cases, settings);
  const withSubject = cases.filter((example) => subjectOf(example) !== undefined);
  for (const [subject, group] of groupBy(withSubject, (example) => subjectOf(example) ?? '')) {
    const fixed = Array.from(picked, ([hypothesis, added]) => ({ hypothesis, added })).filter(
      ({ added: [first] }) => first && subjectOf(first) === subject,
    );
    const explainedBy = (actions: typeof fixed): number => sumBy(actions, ({ added }) => added.length);
    const isMajor = ({ added }: (typeof fixed)[number]): boolean => added.length >= majorShare * group.length;

    const explained = explainedBy(fixed.filter((action) => !action.hypothesis.resolves || isMajor(action)));
    if (explained >= (1 - leftOver) * group.length || countOpenings(group) < leastOpenings) continue;
    if (explainedBy(fixed.slice(0, fewActions)) >= nearlyAll * group.length) continue;
    const open = openHypothesis(subject, group, explained, synthesis, models);
    if (!open) continue;
    const replaced = new Set(fixed.filter((action) => !isMajor(action)).map(({ hypothesis }) => hypothesis));
    picked = cover([open, ...[...picked.keys()].filter((hypothesis) => !replaced.has(hypothesis))], cases, settings);
  }
  return [...picked.keys()];
}
