// Checks chains without running them.
import { type Action, toolsIn } from '../../runtime/core/chain/action.js';
import type { Chain, Node, Program } from '../../runtime/core/chain/chain.js';
import type { Condition } from '../../runtime/core/chain/condition.js';
import type { Config } from '../../runtime/core/config.js';
import { brokenLimit } from '../../runtime/core/guard/fit.js';
import { at, canonical, isObject, type Json, own, typeOf, walk } from '../../runtime/core/json.js';
import type { Tool } from '../../runtime/core/messages/request.js';
import { type Expr, printExpr, typeOfExpr } from '../../runtime/core/operators/index.js';
import { effectOf, mayServe, type Policy, policyFor } from '../../runtime/core/policy.js';
import type { ExportedVersion } from '../export/files.js';
import { printCondition } from '../listing/program.js';
import { checkExpr, type Note, type Setting } from './expression.js';

export interface Problem {
  level: 'error' | 'warning';
  rule: 'format' | 'type' | 'unbound' | 'dead-branch' | 'loop' | 'policy';
  message: string;
}

export type Linted = Pick<Chain, 'anchor' | 'program'>;
type Fact = [Condition, holds: boolean];

/** What a condition must come to, given those that were tested before it. */
function foregone(condition: Condition, facts: Fact[], anchor: string): boolean | undefined {
  const same = facts.find(([other]) => canonical(other) === canonical(condition));
  if (same) return same[1];
  if (condition.kind === 'called' && anchor.replace('after ', '+').split('+').includes(condition.tool)) return true;
  if (anchor === 'opening' && ['called', 'failed', 'repeats'].includes(condition.kind)) return false;
  if (condition.kind === 'equals' && condition.value.kind === 'const') return condition.value.value === condition.to;
  const subjectOf = (one: Condition): string => canonical({ ...one, to: undefined, limit: undefined });
  for (const [other, held] of facts.filter(([one]) => subjectOf(one) === subjectOf(condition))) {
    if (other.kind === 'equals' && held) return false;
    if ('limit' in other && 'limit' in condition && held === other.limit <= condition.limit) return held;
  }
  return undefined;
}

/** The steps that the branches lead to, each with whether it is reached whatever the input. */
function reach({ anchor, program }: Linted, setting: Setting, note: Note): Map<string, boolean> {
  const reached = new Map<string, boolean>();
  const exists = (step: string): boolean => {
    if (!own(program.steps, step)) note('error', 'unbound', `there is no step ${step}`);
    return own(program.steps, step) !== undefined;
  };
  const visit = (node: Node, facts: Fact[]): void => {
    if (node.kind === 'step' && exists(node.step)) reached.set(node.step, !facts.length);
    if (node.kind === 'vote')
      for (const [id, { jury }] of Object.entries(program.steps)) if (jury) reached.set(id, false);
    if (node.kind === 'class') {
      const labels = own(program.models.classifiers, node.model)?.labels;
      if (!labels) note('error', 'unbound', `there is no classifier "${node.model}"`);
      for (const label of labels ?? []) if (label && exists(label)) reached.set(label, false);
    }
    if (node.kind !== 'if') return;
    const { condition } = node;
    if ('step' in condition) exists(condition.step);
    if ('value' in condition) {
      const wanted =
        condition.kind === 'atMost' ? 'number' : condition.kind === 'equals' ? typeOf(condition.to) : 'any';
      checkExpr(condition.value, [wanted], setting, note);
    }
    const outcome = foregone(condition, facts, anchor);
    if (outcome !== undefined)
      note(
        'warning',
        'dead-branch',
        `"${printCondition(condition)}" ${outcome ? 'always' : 'never'} holds there, so its "${outcome ? 'no' : 'yes'}" is never taken`,
      );
    if (outcome !== false) visit(node.yes, [...facts, [condition, true]]);
    if (outcome !== true) visit(node.no, [...facts, [condition, false]]);
  };
  visit(program.root, []);
  return reached;
}

const SCHEMA_TYPES: Record<string, string> = { integer: 'number', array: 'list' };

function checkArguments(args: Expr, { name: tool, schema }: Tool, note: Note): void {
  if (args.kind !== 'object') return;
  const properties = at(schema, ['properties']);
  const required = at(schema, ['required']);
  for (const name of Array.isArray(required) ? required : [])
    if (!args.fields.some((field) => field.name === name))
      note('error', 'unbound', `${tool} requires ${name}, which is not given`);
  for (const { name, value } of args.fields) {
    const property = at(properties, [name]);
    if (isObject(properties) && property === undefined)
      note(
        at(schema, ['additionalProperties']) === false ? 'error' : 'warning',
        'type',
        `${tool} has no argument ${name}`,
      );
    const types = [at(property, ['type']) ?? []].flat().map(String);
    const choices = at(property, ['enum']);
    const type = typeOfExpr(value);
    if (types.length && type !== 'any' && !types.some((one) => (own(SCHEMA_TYPES, one) ?? one) === type))
      note('error', 'type', `${tool}.${name} must be ${types.join(' or ')}, and ${printExpr(value)} is ${type}`);
    else if (value.kind === 'const' && Array.isArray(choices) && !choices.includes(value.value))
      note('error', 'type', `${tool}.${name} cannot be ${printExpr(value)}`);
  }
}

function checkCall(tool: string, args: Expr, policy: Policy, note: Note): void {
  if (!mayServe(policy, tool)) note('warning', 'policy', `${tool} is not allowed, so its calls are left to the model`);
  for (const { name, value } of args.kind === 'object' ? args.fields : []) {
    const limit = own(policy.tool(tool).limits, name);
    const only = { ...policy, tool: () => ({ limits: { [name]: limit ?? {} } }) };
    if (value.kind === 'const' && brokenLimit({ id: '', name: tool, args: { [name]: value.value } }, only))
      note('error', 'policy', `${tool}.${name} is ${printExpr(value)}, which is outside its limits in the config`);
  }
}

function checkStep({ action, support }: Program['steps'][string], setting: Setting, policy: Policy, note: Note): void {
  if (action.kind === 'reply') checkExpr(action.text, ['string'], setting, note);
  if (action.kind === 'json') checkExpr(action.value, ['any'], setting, note);
  for (const { tool, args, each } of action.kind === 'calls' ? action.calls : []) {
    if (each) checkExpr(each, ['list'], setting, note);
    checkExpr(args, ['object'], { ...setting, inLoop: each !== undefined }, note);
    const offered = setting.tools?.find(({ name }) => name === tool);
    if (offered) checkArguments(args, offered, note);
    else if (setting.tools) note('error', 'policy', `the agent offers no tool ${tool}`);
    checkCall(tool, args, policy, note);
    if (effectOf(policy, tool) === 'write' && Object.values(support.channels).every(({ tolerance }) => tolerance >= 1))
      note('warning', 'policy', `${tool} writes, and its step takes any input`);
  }
}

interface Edge {
  from: string;
  to: string;
  action: Action;
  always: boolean;
}

const partsOf = (action: Action): Json[] => walk(action as unknown as Json).map(([, part]) => part);

/** A step that takes the next unvisited element ends its loop with its list. */
function checkLoop(edge: Edge, edges: Edge[], policy: Policy, note: Note): void {
  const endless = edges.filter(({ action }) => !partsOf(action).some((part) => at(part, ['kind']) === 'next'));
  const ahead = (some: Edge[]): Set<string> => {
    const seen = new Set(some.includes(edge) ? [edge.to] : []);
    for (const anchor of seen) for (const { from, to } of some) if (from === anchor) seen.add(to);
    return seen;
  };
  const returns = (some: Edge[]): boolean => ahead(some).has(edge.from);
  const looped = [...ahead(endless)].flatMap((anchor) => anchor.slice('after '.length).split('+'));
  const learns = ({ action }: Edge): boolean =>
    partsOf(action).some((part) =>
      looped.some(
        (tool) => part === `result of ${tool}` || (at(part, ['from']) === 'result' && at(part, ['tool']) === tool),
      ),
    );
  const cap = `only maxServedInARow (${policy.maxServedInARow})`;
  if (returns(endless.filter((one) => one.always && !learns(one))))
    note('error', 'loop', `it leads back to itself whatever its tools answer: ${cap} or a guard ends that`);
  else if (returns(endless))
    note('warning', 'loop', `it can lead back to itself, and no list bounds that: ${cap} does`);
}

const SILENT: Note = () => {};

/** `others` are the version's other chains, through which a loop may run. */
export function lintChain(
  chain: Linted,
  others: Linted[],
  version: ExportedVersion | undefined,
  config: Config,
): Problem[] {
  const problems = new Map<string, Problem>();
  const noteOn =
    (place: string): Note =>
    (level, rule, text) =>
      void problems.set(place + text, { level, rule, message: `${place}: ${text}` });
  const policy = policyFor(config, version?.agent ?? '');
  const settingOf = ({ anchor, program }: Linted): Setting => ({
    anchor,
    models: program.models,
    tools: version?.tools,
    template: version?.template,
  });
  const edgesOf = (one: Linted, note: Note): [string, Edge][] =>
    [...reach(one, settingOf(one), note)].map(([id, always]) => {
      const { action } = one.program.steps[id] as Program['steps'][string];
      return [id, { from: one.anchor, to: `after ${toolsIn(action).join('+')}`, action, always }];
    });
  const reached = new Map(edgesOf(chain, noteOn('a branch')));
  const edges = [...reached.values(), ...others.flatMap((other) => edgesOf(other, SILENT).map(([, edge]) => edge))];
  for (const [id, step] of Object.entries(chain.program.steps)) {
    const note = noteOn(`step ${id}`);
    const edge = reached.get(id);
    checkStep(step, settingOf(chain), policy, note);
    if (edge) checkLoop(edge, edges, policy, note);
    else note('warning', 'dead-branch', 'no branch leads to it');
  }
  return [...problems.values()];
}
