// Fits one program to a set of cases: actions, then branches, then support, then confidence.
import { type Layout, perform, toolsIn } from '../../runtime/core/chain/action.js';
import type { Node, Program } from '../../runtime/core/chain/chain.js';
import type { Condition } from '../../runtime/core/chain/condition.js';
import type { Jury } from '../../runtime/core/chain/forest.js';
import { groupBy } from '../../runtime/core/group.js';
import { checkSupport } from '../../runtime/core/guard/support.js';
import { canonical, walk } from '../../runtime/core/json.js';
import { jsonReply } from '../../runtime/core/messages/message.js';
import { contextFor } from '../../runtime/core/operators/index.js';
import type { Models } from '../../runtime/core/operators/operator.js';
import type { Pool } from '../../runtime/core/policy.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { fitBranches } from '../branches/branches.js';
import { best, type Case, countOpenings } from '../case.js';
import { cover, type Rule, type Synthesis } from '../synthesis/cover.js';
import { openRule, subjectOf } from '../synthesis/open.js';
import { learnSupport } from './support.js';

export interface Fitted {
  program: Program;
  /** The rules of its steps. */
  rules: Rule[];
}

/** An open action is tried where constants and major actions leave more than this share of a tool's cases. */
const LEFT_FOR_OPEN = 0.25;
const MAJOR_SHARE = 0.15;
const OPENINGS_FOR_OPEN = 20;
/** It is not tried where this few actions explain this share: a branch can tell them apart by more than the message. */
const [FEW_ACTIONS, NEARLY_ALL] = [8, 0.9];

function rulesFor(cases: Case[], synthesis: Synthesis, models: Models): Rule[] {
  let picked = cover(synthesis.rules(cases), cases);
  const single = cases.filter((one) => subjectOf(one) !== undefined);
  for (const [subject, its] of groupBy(single, (one) => subjectOf(one) ?? '')) {
    const own = [...picked].filter(([, [one]]) => one && subjectOf(one) === subject);
    const major = own.filter(([{ resolves }, { length }]) => !resolves || length >= MAJOR_SHARE * its.length);
    const explained = major.reduce((sum, [, { length }]) => sum + length, 0);
    if (explained >= (1 - LEFT_FOR_OPEN) * its.length || countOpenings(its) < OPENINGS_FOR_OPEN) continue;
    const byFew = own.slice(0, FEW_ACTIONS).reduce((sum, [, { length }]) => sum + length, 0);
    if (byFew >= NEARLY_ALL * its.length) continue;
    const open = openRule(subject, its, explained, synthesis, models);
    const minor = own.filter(([, { length }]) => length < MAJOR_SHARE * its.length).map(([rule]) => rule);
    if (open) picked = cover([open, ...[...picked.keys()].filter((rule) => !minor.includes(rule))], cases);
  }
  return [...picked.keys()];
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
function isSafetyCheck(rule: Rule, openChannels: string[], cases: Case[]): boolean {
  const [one] = cases.filter(rule.explains);
  if (!one || rule.resolves || !Number.isFinite(rule.cost)) return false;
  const { latest } = one.scene;
  const verdict = one.turn.calls.every(({ args }) => walk(args).some(([, value]) => typeof value === 'boolean'));
  const fresh = latest.length ? latest.map(({ call }) => `result(${call.name})`) : ['message', 'prompt'];
  const open = openChannels.some((name) => fresh.some((start) => name.startsWith(start)));
  const weigh = (some: Case[]): number => some.reduce((sum, { weight }) => sum + weight, 0);
  return verdict && open && weigh(cases.filter(rule.explains)) >= SETTINGS.safetyCheckShare * weigh(cases);
}

/** The steps that a branch or a jury asks about. */
function stepsTested(root: Node, juries: Iterable<Jury>): string[] {
  const inTree = (node: Node): Condition[] =>
    node.kind === 'if' ? [node.condition, ...inTree(node.yes), ...inTree(node.no)] : [];
  const conditions = [...inTree(root), ...[...juries].flatMap(({ conditions }) => conditions)];
  return conditions.flatMap((condition) => ('step' in condition ? [condition.step] : []));
}

export function fitProgram(cases: Case[], synthesis: Synthesis, poolOf: (tools: string[]) => Pool): Fitted {
  const models: Models = { classifiers: {}, taggers: {} };
  const rules = rulesFor(cases, synthesis, models);
  const { root, agreeing, leaves, juries, orderly } = fitBranches(cases, rules, models);
  const kept = new Set([...agreeing.keys(), ...juries.keys(), ...stepsTested(root, juries.values())]);

  const steps: Program['steps'] = {};
  const used = rules.filter(({ id }) => kept.has(id));
  for (const rule of used) {
    const { id, action } = rule;
    const its = agreeing.get(id) ?? cases.filter(rule.explains);
    const learned = !orderly || !Number.isFinite(rule.cost);
    const { support, outside, open } = learnSupport(its, poolOf(toolsIn(action)), learned);
    const layout = action.kind === 'json' ? layoutOf(its) : undefined;
    steps[id] = {
      action,
      ...(layout && { layout }),
      ...(isSafetyCheck(rule, open, cases) && { safetyCheck: true }),
      ...(juries.has(id) && { jury: juries.get(id) }),
      support,
    };
    // A leaf's confidence is about the cases that its step's guards let through.
    const passes = ({ scene }: Case): boolean => {
      const turn = perform(action, contextFor(scene, models));
      return turn !== undefined && !('reason' in checkSupport(support, scene, turn));
    };
    for (const [node, here] of [...leaves].filter(([{ step }]) => step === id)) {
      const right = here.filter((one) => rule.explains(one) && !outside.has(one)).length;
      const wrong = here.filter((one) => !rule.explains(one) && passes(one)).length;
      node.confidence = Number(((right + 0.5) / (right + wrong + 1)).toFixed(4));
    }
  }
  return { program: { root, steps, models }, rules: used };
}
