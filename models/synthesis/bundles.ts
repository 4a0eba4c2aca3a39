// Joins the reads that a path is sure to need into one turn.

import type { Action } from '../../runtime/core/chain/action.js';
import { toolsIn } from '../../runtime/core/chain/action.js';
import type { Case } from '../case.js';
import { spansTasks } from '../case.js';
import type { Answers } from './answers.js';
import type { Hypothesis } from './hypothesis.js';
import { toolsCalledIn } from './hypothesis.js';
import type { Synthesis } from './synthesis.js';

const callsIn = (action: Action) => (action.kind === 'calls' ? action.calls : []);

const shareTool = (a: Hypothesis, b: Hypothesis): boolean =>
  toolsIn(a.action).some((tool) => toolsIn(b.action).includes(tool));

/** How many reads an action makes. One for each element of a list counts as two. */
export function readsIn({ action }: Hypothesis): number {
  return callsIn(action).reduce((sum, { each }) => sum + (each ? 2 : 1), 0);
}

/** Each read is replaced by itself with all that nearly always go with it. */
export function withBundles(
  hypotheses: Hypothesis[],
  cases: Case[],
  answers: Answers,
  synthesis: Synthesis,
): Hypothesis[] {
  const { settings, terms } = synthesis;
  if (terms.match.reads !== 'effect') return hypotheses;
  // A read with a prose field stays by itself, since only a turn's one call is compared by meaning.
  const isRead = ({ action, prose }: Hypothesis): boolean => !prose && terms.kindOf(toolsIn(action)) === 'read';
  // A fixed value in a read that the model never makes at once comes from a result that the run does not have yet.
  const isMadeAtOnce = ({ action, explains }: Hypothesis): boolean =>
    spansTasks(
      cases.filter(
        (example) => toolsCalledIn(example).split(',').includes(toolsIn(action).join()) && explains(example),
      ),
      settings.tasksPerAction,
    );
  const reads = hypotheses.filter((one) => isRead(one) && (!synthesis.hasLiteral(one.action) || isMadeAtOnce(one)));
  const goesWith = (part: Hypothesis, whole: Hypothesis): boolean => {
    const explained = cases.filter(whole.explains);
    // One more case is counted against it, so that a few cases alone make no bundle.
    return explained.filter(part.explains).length >= settings.reads.sureShare * (explained.length + 1);
  };

  const joined = (members: Hypothesis[]): Hypothesis => {
    const [first, ...others] = members as [Hypothesis];
    const calls = members.flatMap(({ action }) => callsIn(action)).sort((a, b) => a.tool.localeCompare(b.tool, 'en'));
    return others.length ? answers.lifted(synthesis.hypothesisOf({ kind: 'calls', calls }, first.cost)) : first;
  };

  const bundles = new Map<string, Hypothesis>();
  for (const read of reads) {
    const members = [read];
    for (const other of read.trained ? [] : reads.filter(({ trained }) => !trained)) {
      if (!members.some((member) => shareTool(member, other)) && goesWith(other, read)) members.push(other);
    }
    const bundle = joined(members);
    bundles.set(bundle.id, bundle);
  }

  // One path may need two reads that other paths need singly.
  const singles = [...bundles.values()].filter((one) => !one.trained && readsIn(one) === 1);
  const common = singles.filter(
    ({ explains }) => cases.filter(explains).length >= settings.reads.leastPairedShare * cases.length,
  );
  for (const [index, first] of common.entries()) {
    for (const second of common.slice(index + 1).filter((other) => !shareTool(first, other))) {
      const pair = joined([first, second]);
      const rarer = Math.min(...[first, second].map(({ explains }) => cases.filter(explains).length));
      if (cases.filter(pair.explains).length >= settings.reads.pairShare * rarer) bundles.set(pair.id, pair);
    }
  }

  const all = [...bundles.values()];
  const isPartOf = (part: Hypothesis, whole: Hypothesis): boolean =>
    readsIn(part) < readsIn(whole) &&
    toolsIn(part.action).every((tool) => toolsIn(whole.action).includes(tool)) &&
    goesWith(part, whole);
  const withParts = all.map((whole) => {
    const parts = all.filter((part) => isPartOf(part, whole)).map(({ id }) => id);
    return parts.length ? { ...whole, parts } : whole;
  });
  return [...withParts, ...hypotheses.filter((one) => !isRead(one))];
}
