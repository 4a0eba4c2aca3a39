// Decides how a chain chooses its rule. A tree of plain conditions is kept where it fits. Where it does not, open text
// goes to a classifier, and the rest to forests.
import type { Node } from '../../runtime/core/chain/chain.js';
import type { Condition } from '../../runtime/core/chain/condition.js';
import type { Forest } from '../../runtime/core/chain/forest.js';
import { append, sumBy } from '../../runtime/core/group.js';
import type { Source } from '../../runtime/core/messages/source.js';
import { subexpressionsOf } from '../../runtime/core/operators/index.js';
import type { Models } from '../../runtime/core/operators/operator.js';
import type { Case } from '../case.js';
import type { Hypothesis } from '../synthesis/hypothesis.js';
import type { Synthesis } from '../synthesis/synthesis.js';
import { trainClassifier } from '../training/classifier.js';
import { trainForests } from './forests.js';
import { Labels, UNEXPLAINED } from './labels.js';
import type { Table } from './splits.js';
import { narrow, restrict, tableOf } from './splits.js';
import type { Tree } from './tree.js';
import { growTree, leavesOf } from './tree.js';

export interface Branches {
  root: Node;
  /** For each rule that can be chosen, the cases that come to it and agree with it. */
  agreeing: Map<string, Case[]>;
  /** The leaves that name one rule, with all the cases that come to them. */
  leaves: Map<Extract<Node, { kind: 'rule' }>, Case[]>;
  forests: Map<string, Forest>;
  /** Whether plain conditions were enough. */
  plain: boolean;
}

/** Sizes are a hint for forests. A branch on one would hold only by chance. */
function isPlain(condition: Condition): boolean {
  return condition.kind !== 'size';
}

/** Whether a rule has all its values mostly depends on the message too. */
function readsWording(condition: Condition): boolean {
  const isMessage = ({ kind }: Source): boolean => kind === 'message' || kind === 'messages';
  if (condition.kind === 'mentions') return isMessage(condition.source);
  if ('value' in condition)
    return subexpressionsOf(condition.value).some((expr) => expr.kind === 'span' && isMessage(expr.source));
  return condition.kind === 'resolves';
}

/** Adds the classifiers that it trains to `models`. */
export function fitBranches(cases: Case[], hypotheses: Hypothesis[], synthesis: Synthesis, models: Models): Branches {
  const { settings } = synthesis;
  const limits = settings.branches;
  const labels = new Labels(cases, hypotheses, settings);
  const suitsClassifier = (group: Case[]): boolean =>
    group.length >= limits.casesForClassifier &&
    labels.explainedIn(group) >= limits.explainedForClassifier * group.length;

  const table = tableOf(cases, hypotheses, synthesis);
  const grow = (from: Table, allows: (condition: Condition) => boolean): Tree =>
    growTree(restrict(from, allows), { labelsOf: labels.of, settings });
  /** A leaf either takes its commonest rule and misses the rest, or leaves all that are explained to the model. */
  const lostShare = (tree: Tree, group: Case[]): number =>
    sumBy(leavesOf(tree), (leaf) => Math.min(labels.missedIn(leaf), labels.explainedIn(leaf))) /
    (labels.explainedIn(group) || 1);

  // Splitting on single words would only take cases away from a classifier. Whether one is needed shows on a few cases.
  const mayClassify = !cases[0]?.context.latest.length && suitsClassifier(cases);
  const trial = narrow(table, (index) => index >= cases.length - limits.casesForTrial, settings);
  const isHopeless = mayClassify && lostShare(grow(trial, isPlain), trial.cases) > limits.hopelessDisorder;
  const whole = isHopeless ? undefined : grow(table, isPlain);
  const plain = whole !== undefined && lostShare(whole, cases) <= limits.disorder;
  const tree =
    whole && (plain || !mayClassify)
      ? whole
      : grow(table, (condition) => isPlain(condition) && !readsWording(condition));

  const agreeing: Branches['agreeing'] = new Map();
  const leaves: Branches['leaves'] = new Map();
  const voted: Case[] = [];
  let forests: Branches['forests'] | undefined;
  const noteAgreeing = ({ id, cases: right }: { id: string; cases: Case[] }): void => {
    for (const example of right) append(agreeing, id, example);
  };

  function ruleLeaf(group: Case[]): Node {
    const [commonest] = labels.rulesIn(group);
    if (!commonest || commonest.cases.length < limits.leastShare * group.length) return { kind: 'live' };
    // Its confidence is set once the rule's support is known.
    const leaf = { kind: 'rule' as const, rule: commonest.id, confidence: 0 };
    noteAgreeing(commonest);
    leaves.set(leaf, group);
    return leaf;
  }

  function classifierLeaf(group: Case[]): Node | undefined {
    const ids = new Set(labels.rulesIn(group).map(({ id }) => id));
    const labelled = labels
      .of(group)
      .map((id, index) => ({ ...(group[index] as Case), label: ids.has(id) ? id : UNEXPLAINED }));
    const classifier = trainClassifier(labelled, settings);
    if (!classifier) return undefined;
    const model = `step ${Object.keys(models.classifiers).length + 1}`;
    models.classifiers[model] = classifier;
    labels.rulesIn(group).forEach(noteAgreeing);
    return { kind: 'class', model };
  }

  function voteLeaf(group: Case[]): Node {
    forests ??= trainForests(table, hypotheses, settings);
    voted.push(...group);
    return { kind: forests.size ? 'vote' : 'live' };
  }

  function leafFor(group: Case[]): Node {
    const isPure = group.length >= limits.casesForLeaf && labels.missedIn(group) <= limits.leafDisorder * group.length;
    if (plain || isPure) return ruleLeaf(group);
    return (suitsClassifier(group) ? classifierLeaf(group) : undefined) ?? voteLeaf(group);
  }

  function nodeFor(part: Tree): Node {
    if ('cases' in part) return leafFor(part.cases);
    const yes = nodeFor(part.yes);
    const no = nodeFor(part.no);
    const makesNoDifference = yes.kind === no.kind && (yes.kind === 'live' || yes.kind === 'vote');
    return makesNoDifference ? yes : { kind: 'if', ...part.branch, yes, no };
  }

  const root = nodeFor(tree);
  for (const { id, explains } of hypotheses) if (forests?.has(id)) noteAgreeing({ id, cases: voted.filter(explains) });
  return { root, agreeing, leaves, forests: forests ?? new Map(), plain };
}
