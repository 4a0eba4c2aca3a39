// Fits one program to a set of cases: actions, then branches, then support, then confidence.
import { trainClassifier } from '../../models/classifier.js';
import { type Layout, perform, toolsIn } from '../../runtime/chain/action.js';
import type { Node, Program, Step } from '../../runtime/chain/chain.js';
import { checkSupport } from '../../runtime/guard/support.js';
import { canonical, walk } from '../../runtime/json.js';
import { contextFor, printExpr } from '../../runtime/operators/index.js';
import type { Models } from '../../runtime/operators/operator.js';
import { SETTINGS } from '../../runtime/settings.js';
import { jsonReply, type Kind } from '../../runtime/step.js';
import { append, best, type Case, countTasks, groupBy } from './case.js';
import { cover, type Rule, type Synthesis } from './cover.js';
import { openRule, subjectOf } from './open.js';
import { learnSupport } from './support.js';
import { growTree, type Tree } from './tree.js';

export interface Fitted {
  program: Program;
  /** The rules of its steps. */
  rules: Rule[];
}

/** An open action is tried where constants and major actions leave more than this share of a tool's cases. */
const LEFT_FOR_OPEN = 0.25;
const MAJOR_SHARE = 0.15;
const TASKS_FOR_OPEN = 20;
const CASES_FOR_CLASSIFIER = 12;
const LEAST_SHARE = 0.25;

function rulesFor(cases: Case[], synthesis: Synthesis, models: Models): Rule[] {
  let picked = cover(synthesis.rules(cases), cases);
  const single = cases.filter((one) => subjectOf(one) !== undefined);
  for (const [subject, its] of groupBy(single, (one) => subjectOf(one) ?? '')) {
    const own = [...picked].filter(([, [one]]) => one && subjectOf(one) === subject);
    const major = own.filter(([{ resolves }, { length }]) => !resolves || length >= MAJOR_SHARE * its.length);
    const explained = major.reduce((sum, [, { length }]) => sum + length, 0);
    if (explained >= (1 - LEFT_FOR_OPEN) * its.length || countTasks(its) < TASKS_FOR_OPEN) continue;
    const open = openRule(subject, its, explained, synthesis, models);
    const minor = own.filter(([, { length }]) => length < MAJOR_SHARE * its.length).map(([rule]) => rule);
    if (open) picked = cover([open, ...[...picked.keys()].filter((rule) => !minor.includes(rule))], cases);
  }
  return [...picked.keys()];
}

/** Where several rules explain a case, its label is the one that explains most of the cases beside it. */
function labeller(rules: Rule[], all: Case[]): (cases: Case[]) => string[] {
  const explaining = new Map(all.map((one) => [one, rules.filter((rule) => rule.explains(one))]));
  return (cases) => {
    const counts = new Map<Rule, number>();
    for (const one of cases)
      for (const rule of explaining.get(one) ?? []) counts.set(rule, (counts.get(rule) ?? 0) + 1);
    return cases.map((one) => best(explaining.get(one) ?? [], (rule) => counts.get(rule) ?? 0)?.id ?? '');
  };
}

function layoutOf(cases: Case[]): Layout | undefined {
  const layouts = cases.flatMap(({ turn }): Layout[] => {
    const { before = '', after = '', body } = (turn.calls.length ? undefined : jsonReply(turn.text)) ?? {};
    return body
      ? [{ before, after, indent: /\n([ \t]+)/.exec(body)?.[1] ?? '', spaced: /^[^"]*"[^"]*"[:,] /.test(body) }]
      : [];
  });
  return best(groupBy(layouts, canonical).values(), ({ length }) => length)?.[0];
}

/** A fixed verdict that nearly every piece of fresh, open text gets. */
function isSafetyCheck(rule: Rule, { support }: Pick<Step, 'support'>, cases: Case[]): boolean {
  const [one] = cases.filter(rule.explains);
  if (!one || rule.resolves || !Number.isFinite(rule.cost)) return false;
  const { latest } = one.scene;
  const verdict = one.turn.calls.every(({ args }) => walk(args).some(([, value]) => typeof value === 'boolean'));
  const fresh = latest.length ? latest.map(({ call }) => `result(${call.name})`) : ['message', 'prompt'];
  const open = Object.entries(support.channels).some(
    ([name, { tolerance }]) => tolerance > 0 && fresh.some((start) => name.startsWith(start)),
  );
  const weigh = (some: Case[]): number => some.reduce((sum, { weight }) => sum + weight, 0);
  return verdict && open && weigh(cases.filter(rule.explains)) >= SETTINGS.safetyCheckShare * weigh(cases);
}

export function fitProgram(cases: Case[], synthesis: Synthesis, kindOf: (tools: string[]) => Kind): Fitted {
  const models: Models = { classifiers: {}, taggers: {} };
  const rules = rulesFor(cases, synthesis, models);
  const labelsOf = labeller(rules, cases);
  /** For each step that the tree names, the cases that come to it and agree with it. */
  const agreeing = new Map<string, Case[]>();
  const leaves: { node: Extract<Node, { kind: 'step' }>; cases: Case[] }[] = [];
  const limited = new Set<string>();
  const tested = new Set<string>();

  const leafOf = (here: Case[]): Node => {
    const labels = labelsOf(here);
    const groups = groupBy(here.keys(), (index) => labels[index] ?? '');
    const named = [...groups].filter(
      ([id, indexes]) => id && countTasks(indexes.map((index) => here[index] as Case)) >= SETTINGS.tasksPerAction,
    );
    const [step, indexes] = best(named, ([, { length }]) => length) ?? [];
    if (!step || !indexes) return { kind: 'live' };
    const ids = new Set(named.map(([id]) => id));
    const examples = here.map((one, index) => ({
      ...one,
      label: ids.has(labels[index] ?? '') ? (labels[index] ?? '') : '',
    }));
    const mixed = here.length >= CASES_FOR_CLASSIFIER && here.length - indexes.length >= SETTINGS.tasksPerAction;
    const classifier = mixed ? trainClassifier(examples) : undefined;
    if (!classifier && indexes.length < LEAST_SHARE * here.length) return { kind: 'live' };
    for (const [id, members] of named) {
      if (classifier || id === step) for (const index of members) append(agreeing, id, here[index] as Case);
    }
    if (classifier) {
      const model = `step ${Object.keys(models.classifiers).length + 1}`;
      models.classifiers[model] = classifier;
      return { kind: 'class', model };
    }
    const node = { kind: 'step' as const, step, confidence: 0 };
    leaves.push({ node, cases: here });
    return node;
  };
  const nodeOf = (tree: Tree): Node => {
    if ('cases' in tree) return leafOf(tree.cases);
    const { condition } = tree;
    const [yes, no] = [nodeOf(tree.yes), nodeOf(tree.no)];
    if (yes.kind === 'live' && no.kind === 'live') return yes;
    if (condition.kind === 'atMost') limited.add(printExpr(condition.value));
    if (condition.kind === 'resolves') tested.add(condition.step);
    return { kind: 'if', condition, yes, no };
  };
  const root = nodeOf(growTree(cases, rules, labelsOf));

  const steps: Program['steps'] = {};
  const used = rules.filter(({ id }) => agreeing.has(id) || tested.has(id));
  for (const rule of used) {
    const { id, action } = rule;
    const its = agreeing.get(id) ?? cases.filter(rule.explains);
    const { support, outside } = learnSupport(its, kindOf(toolsIn(action)), limited);
    const layout = action.kind === 'json' ? layoutOf(its) : undefined;
    steps[id] = {
      action,
      ...(layout && { layout }),
      ...(isSafetyCheck(rule, { support }, cases) && { safetyCheck: true }),
      support,
    };
    // A leaf's confidence is about the cases that its step's guards let through.
    const passes = ({ scene }: Case): boolean => {
      const turn = perform(action, contextFor(scene, models));
      return turn !== undefined && !('reason' in checkSupport(support, scene, turn));
    };
    for (const { node, cases: here } of leaves.filter(({ node }) => node.step === id)) {
      const right = here.filter((one) => rule.explains(one) && !outside.has(one)).length;
      const wrong = here.filter((one) => !rule.explains(one) && passes(one)).length;
      node.confidence = Number(((right + 0.5) / (right + wrong + 1)).toFixed(4));
    }
  }
  return { program: { root, steps, models }, rules: used };
}
