// Decides how a chain chooses its rule. Where plain conditions settle that, they are kept as branches, so that a listing
// reads as code. The rest is left to the ranker.

import type { Node } from '../../runtime/core/chain/chain.js';
import type { Condition } from '../../runtime/core/chain/condition.js';
import { append, sumBy } from '../../runtime/core/group.js';
import type { Source } from '../../runtime/core/messages/source.js';
import { subexpressionsOf } from '../../runtime/core/operators/index.js';
import { Labels } from '../branches/labels.js';
import type { Table } from '../branches/splits.js';
import { narrow, restrict, tableOf } from '../branches/splits.js';
import type { Tree } from '../branches/tree.js';
import { growTree, leavesOf } from '../branches/tree.js';
import type { Case } from '../case.js';
import type { Hypothesis } from '../synthesis/hypothesis.js';
import type { Synthesis } from '../synthesis/synthesis.js';

export interface Branches {
  root: Node;
  /** The cases that are left to the ranker. */
  ranked: Case[];
  /** For each rule that a leaf names, the cases that come to it and agree with it. */
  agreeing: Map<string, Case[]>;
  /** The leaves that name one rule, with all the cases that come to them. */
  leaves: Map<Extract<Node, { kind: 'rule' }>, Case[]>;
}

export interface Choices {
  cases: Case[];
  hypotheses: Hypothesis[];
  /** Whether the order of the run's last turns means nothing. */
  ignoresOrder: boolean;
}

/** Sizes are a hint for the ranker. A branch on one would hold only by chance. */
const isPlain = (condition: Condition): boolean => condition.kind !== 'size';

const tellsOrder = (condition: Condition): boolean =>
  condition.kind === 'previous' || (condition.kind === 'size' && condition.of.startsWith('turns'));

/** Whether a rule has all its values mostly depends on the message too. */
function readsWording(condition: Condition): boolean {
  const isMessage = ({ kind }: Source): boolean => kind === 'message' || kind === 'messages';
  if (condition.kind === 'mentions') return isMessage(condition.source);
  if ('value' in condition)
    return subexpressionsOf(condition.value).some((expr) => expr.kind === 'span' && isMessage(expr.source));
  return condition.kind === 'resolves';
}

export function fitBranches({ cases, hypotheses, ignoresOrder }: Choices, synthesis: Synthesis): Branches {
  const { settings } = synthesis;
  const limits = settings.branches;
  const labels = new Labels(cases, hypotheses, settings);
  const table = tableOf(cases, hypotheses, synthesis);
  const grow = (from: Table, allows: (condition: Condition) => boolean): Tree => {
    const isAllowed = (one: Condition): boolean => isPlain(one) && allows(one) && !(ignoresOrder && tellsOrder(one));
    return growTree(restrict(from, isAllowed), { labelsOf: labels.of, settings });
  };
  /** A leaf either takes its commonest rule and misses the rest, or leaves all that are explained to the model. */
  const lostShare = (tree: Tree, group: Case[]): number =>
    sumBy(leavesOf(tree), (leaf) => Math.min(labels.missedIn(leaf), labels.explainedIn(leaf))) /
    (labels.explainedIn(group) || 1);

  // Whether conditions can be enough shows on a few cases.
  const newest = narrow(table, (index) => index >= cases.length - limits.casesForTrial, settings);
  const onNewest = grow(newest, () => true);
  const isHopeless = lostShare(onNewest, newest.cases) > limits.hopelessDisorder;
  const whole = isHopeless || newest.cases.length === cases.length ? onNewest : grow(table, () => true);
  const isEnough = !isHopeless && lostShare(whole, cases) <= limits.disorder;
  // Splitting on single words would only take cases away from the ranker.
  const tree = isEnough ? whole : grow(table, (condition) => !readsWording(condition));

  const agreeing: Branches['agreeing'] = new Map();
  const leaves: Branches['leaves'] = new Map();
  const ranked: Case[] = [];
  function leafFor(group: Case[]): Node {
    const isPure = group.length >= limits.casesForLeaf && labels.missedIn(group) <= limits.leafDisorder * group.length;
    if (!isEnough && !isPure) {
      ranked.push(...group);
      return { kind: 'rank' };
    }
    const commonest = labels.bestIn(group);
    if (!commonest || commonest.cases.length < limits.leastShare * group.length) return { kind: 'live' };
    // Its confidence is set once the rule's guard is known.
    const leaf = { kind: 'rule' as const, rule: commonest.id, confidence: 0 };
    for (const example of commonest.cases) append(agreeing, commonest.id, example);
    leaves.set(leaf, group);
    return leaf;
  }
  function nodeFor(part: Tree): Node {
    if ('cases' in part) return leafFor(part.cases);
    const yes = nodeFor(part.yes);
    const no = nodeFor(part.no);
    const makesNoDifference = yes.kind === no.kind && yes.kind !== 'if' && yes.kind !== 'rule';
    return makesNoDifference ? yes : { kind: 'if', ...part.branch, yes, no };
  }
  return { root: nodeFor(tree), ranked, agreeing, leaves };
}
