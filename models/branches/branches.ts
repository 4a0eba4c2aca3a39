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
import { trainChooser } from './clues.js';
import { trainForests } from './forests.js';
import { Labels } from './labels.js';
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
  /** What the classifier of the `class` leaves reads, beside the messages. */
  clues: Condition[];
  /** Whether plain conditions were enough. */
  plain: boolean;
}

/** The name of the classifier that chooses a rule. */
const CHOOSER = 'step 1';

/** Sizes are a hint for forests. A branch on one would hold only by chance. */
function isPlain(condition: Condition): boolean {
  return condition.kind !== 'size';
}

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

/** Adds the classifiers that it trains to `models`. */
export function fitBranches(cases: Case[], hypotheses: Hypothesis[], synthesis: Synthesis, models: Models): Branches {
  const { settings } = synthesis;
  const limits = settings.branches;
  const labels = new Labels(cases, hypotheses, settings);
  const mayClassify =
    cases.length >= limits.casesForClassifier &&
    labels.explainedIn(cases) >= limits.explainedForClassifier * cases.length;

  // Where reads count by their effect, the order in which they were made means nothing.
  const ignoresOrder = synthesis.terms.match.reads === 'effect' && synthesis.anchor.kind === 'after';
  const table = restrict(
    tableOf(cases, hypotheses, synthesis),
    (condition) => !(ignoresOrder && tellsOrder(condition)),
  );
  const grow = (from: Table, allows: (condition: Condition) => boolean): Tree =>
    growTree(restrict(from, allows), { labelsOf: labels.of, settings });
  /** A leaf either takes its commonest rule and misses the rest, or leaves all that are explained to the model. */
  const lostShare = (tree: Tree, group: Case[]): number =>
    sumBy(leavesOf(tree), (leaf) => Math.min(labels.missedIn(leaf), labels.explainedIn(leaf))) /
    (labels.explainedIn(group) || 1);

  // Splitting on single words would only take cases away from a classifier. Whether one is needed shows on a few cases.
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
    const commonest = labels.bestIn(group);
    if (!commonest || commonest.cases.length < limits.leastShare * group.length) return { kind: 'live' };
    // Its confidence is set once the rule's support is known.
    const leaf = { kind: 'rule' as const, rule: commonest.id, confidence: 0 };
    noteAgreeing(commonest);
    leaves.set(leaf, group);
    return leaf;
  }

  const chooser = plain || !mayClassify ? undefined : trainChooser(table, labels, settings);
  const classified: Case[] = [];
  function classifierLeaf(group: Case[]): Node {
    classified.push(...group);
    return { kind: 'class', model: CHOOSER };
  }

  function voteLeaf(group: Case[]): Node {
    forests ??= trainForests(table, hypotheses, settings);
    voted.push(...group);
    return { kind: forests.size ? 'vote' : 'live' };
  }

  function leafFor(group: Case[]): Node {
    const isPure = group.length >= limits.casesForLeaf && labels.missedIn(group) <= limits.leafDisorder * group.length;
    if (plain || isPure) return ruleLeaf(group);
    return chooser ? classifierLeaf(group) : voteLeaf(group);
  }

  function nodeFor(part: Tree): Node {
    if ('cases' in part) return leafFor(part.cases);
    const yes = nodeFor(part.yes);
    const no = nodeFor(part.no);
    const makesNoDifference = yes.kind === no.kind && yes.kind !== 'if' && yes.kind !== 'rule';
    return makesNoDifference ? yes : { kind: 'if', ...part.branch, yes, no };
  }

  const root = nodeFor(tree);
  const isClassifying = chooser !== undefined && classified.length > 0;
  if (isClassifying) models.classifiers[CHOOSER] = chooser.classifier;
  const labelled = hypotheses.filter(({ id }) => isClassifying && chooser.classifier.labels.includes(id));
  const choices = new Set(labelled.flatMap(({ id, parts = [] }) => [id, ...parts]));
  for (const { id, explains } of hypotheses) {
    if (forests?.has(id)) noteAgreeing({ id, cases: voted.filter(explains) });
    if (choices.has(id)) noteAgreeing({ id, cases: classified.filter(explains) });
  }
  const clues = isClassifying ? chooser.clues : [];
  return { root, agreeing, leaves, forests: forests ?? new Map(), clues, plain };
}
