// Decides how a chain chooses its step. A tree of plain conditions is kept where it fits. Where it does not, open text
// goes to a classifier, and the rest to juries.

import type { Node } from '../../runtime/core/chain/chain.js';
import type { Condition } from '../../runtime/core/chain/condition.js';
import type { Jury } from '../../runtime/core/chain/forest.js';
import { append, groupBy } from '../../runtime/core/group.js';
import { memoize } from '../../runtime/core/memo.js';
import type { Models } from '../../runtime/core/operators/operator.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { best, type Case, countTasks } from '../case.js';
import type { Rule } from '../synthesis/cover.js';
import { trainClassifier } from '../training/classifier.js';
import { trainJuries } from './forests.js';
import { tableOf } from './splits.js';
import { growTree, leavesOf, type Tree } from './tree.js';

export interface Branches {
  root: Node;
  /** For each step that can be chosen, the cases that come to it and agree with it. */
  agreeing: Map<string, Case[]>;
  /** The leaves that name one step, with all the cases that come to them. */
  leaves: Map<Extract<Node, { kind: 'step' }>, Case[]>;
  juries: Map<string, Jury>;
  /** Whether plain conditions were enough. */
  orderly: boolean;
}

/** The share of the explained cases that an orderly tree may get wrong, or leave to the model. */
const DISORDER = 0.04;
/** In a tree that is not orderly, a leaf with fewer cases than this may be pure by chance. */
const CASES_FOR_LEAF = 200;
const LEAST_SHARE = 0.25;
const CASES_FOR_CLASSIFIER = 150;
/** A classifier is for a place where nearly every message leads to some step. */
const EXPLAINED_FOR_CLASSIFIER = 0.7;

/** Where several rules explain a case, its label is the one that explains most of the cases beside it. */
function labeller(rules: Rule[], all: Case[]): (cases: Case[]) => string[] {
  const explaining = new Map(all.map((one) => [one, rules.filter((rule) => rule.explains(one))]));
  return memoize((cases: Case[]) => {
    const counts = new Map<Rule, number>();
    for (const one of cases)
      for (const rule of explaining.get(one) ?? []) counts.set(rule, (counts.get(rule) ?? 0) + 1);
    return cases.map((one) => best(explaining.get(one) ?? [], (rule) => counts.get(rule) ?? 0)?.id ?? '');
  });
}

/** Sizes are a hint for juries. A branch on one would hold only by chance. */
function isPlain(condition: Condition): boolean {
  return condition.kind !== 'size';
}

function readsMessage(condition: Condition): boolean {
  return /"source":"messages?"/.test(JSON.stringify(condition)) || condition.kind === 'resolves';
}

export function fitBranches(cases: Case[], rules: Rule[], models: Models): Branches {
  const labelsOf = labeller(rules, cases);
  /** The steps that several tasks take among some cases, the commonest first. */
  const stepsIn = memoize((here: Case[]): [string, Case[]][] =>
    [...groupBy(here.keys(), (index) => labelsOf(here)[index] ?? '')]
      .map(([id, indexes]): [string, Case[]] => [id, indexes.map((index) => here[index] as Case)])
      .filter(([id, its]) => id && countTasks(its) >= SETTINGS.tasksPerAction)
      .sort(([, a], [, b]) => b.length - a.length),
  );
  const explainedIn = (here: Case[]): number => labelsOf(here).filter(Boolean).length;
  const missedIn = (here: Case[]): number => here.length - (stepsIn(here)[0]?.[1].length ?? 0);
  const routes = (here: Case[]): boolean =>
    here.length >= CASES_FOR_CLASSIFIER && explainedIn(here) >= EXPLAINED_FOR_CLASSIFIER * here.length;

  const table = tableOf(cases, rules);
  const plain = growTree(table, { labelsOf, allows: isPlain });
  const disorder = leavesOf(plain).reduce((sum, here) => sum + Math.min(missedIn(here), explainedIn(here)), 0);
  const orderly = disorder <= DISORDER * explainedIn(cases);
  // Splitting on single words would only take cases away from the classifier.
  const byClass = !orderly && routes(cases) && !cases[0]?.scene.latest.length;
  const tree = byClass
    ? growTree(table, { labelsOf, allows: (condition) => isPlain(condition) && !readsMessage(condition) })
    : plain;

  const agreeing: Branches['agreeing'] = new Map();
  const leaves: Branches['leaves'] = new Map();
  const agree = ([id, its]: [string, Case[]]): void => {
    for (const one of its) append(agreeing, id, one);
  };
  const classOf = (here: Case[]): Node | undefined => {
    const ids = new Set(stepsIn(here).map(([id]) => id));
    const labels = labelsOf(here).map((id) => (ids.has(id) ? id : ''));
    const classifier = trainClassifier(here.map((one, index) => ({ ...one, label: labels[index] ?? '' })));
    if (!classifier) return undefined;
    const model = `step ${Object.keys(models.classifiers).length + 1}`;
    models.classifiers[model] = classifier;
    stepsIn(here).forEach(agree);
    return { kind: 'class', model };
  };
  let juries: Branches['juries'] | undefined;
  const voted: Case[] = [];
  const leafOf = (here: Case[]): Node => {
    const [commonest] = stepsIn(here);
    const pure = missedIn(here) <= (DISORDER / 2) * here.length;
    if (orderly || (pure && here.length >= CASES_FOR_LEAF)) {
      if (!commonest || commonest[1].length < LEAST_SHARE * here.length) return { kind: 'live' };
      const node = { kind: 'step' as const, step: commonest[0], confidence: 0 };
      agree(commonest);
      leaves.set(node, here);
      return node;
    }
    const classified = routes(here) ? classOf(here) : undefined;
    if (classified) return classified;
    juries ??= trainJuries(table, rules);
    voted.push(...here);
    return { kind: juries.size ? 'vote' : 'live' };
  };
  const nodeOf = (part: Tree): Node => {
    if ('cases' in part) return leafOf(part.cases);
    const [yes, no] = [nodeOf(part.yes), nodeOf(part.no)];
    const alike = yes.kind === no.kind && (yes.kind === 'live' || yes.kind === 'vote');
    return alike ? yes : { kind: 'if', ...part.branch, yes, no };
  };
  const root = nodeOf(tree);
  for (const { id, explains } of rules) if (juries?.has(id)) agree([id, voted.filter(explains)]);
  return { root, agreeing, leaves, juries: juries ?? new Map(), orderly };
}
