// Prints a program: its branches, then each step. One instruction a line; a guard, which may deopt, is marked `>`.

import type { StepReport } from '../../daemon/store/reports/chains.js';
import type { Action } from '../../runtime/core/chain/action.js';
import type { Node, Program, Step } from '../../runtime/core/chain/chain.js';
import type { Condition } from '../../runtime/core/chain/condition.js';
import type { Jury } from '../../runtime/core/chain/forest.js';
import type { Support } from '../../runtime/core/chain/support.js';
import { groupBy } from '../../runtime/core/group.js';
import { MESSAGE_WORDS } from '../../runtime/core/guard/channel.js';
import type { Classifier } from '../../runtime/core/inference/classifier.js';
import { isObject, type Json, own, walk } from '../../runtime/core/json.js';
import { type Expr, printExpr, typeOfExpr } from '../../runtime/core/operators/index.js';
import { table } from '../text/layout.js';
import { shortId } from '../text/names.js';
import { count, figure, percent } from '../text/numbers.js';

interface Instruction {
  op: string;
  text: string;
  type?: string;
  guard?: boolean;
}

/** A chain with more steps than this gets one line for each. */
const MOST_STEPS = 8;
const MOST_ITEMS = 5;

const address = (index: number): string => String(index + 1).padStart(4, '0');
const guard = (op: string, text: string, type?: string): Instruction => ({ op, text, type, guard: true });

function some(items: string[], all: boolean): string {
  const shown = all ? items : items.slice(0, MOST_ITEMS);
  return [...shown, ...(shown.length < items.length ? [`… ${items.length - shown.length} more`] : [])].join(', ');
}

export function printCondition(condition: Condition): string {
  switch (condition.kind) {
    case 'resolves':
      return `step ${condition.step} has all its values`;
    case 'repeats':
      return `step ${condition.step} would repeat a call`;
    case 'size':
      return `${condition.of} ≤ ${condition.limit}`;
    case 'equals':
      return `${printExpr(condition.value)} = ${JSON.stringify(condition.to)}`;
    case 'atMost':
      return `${printExpr(condition.value)} ≤ ${condition.limit}`;
    case 'said':
      return `the user wrote ${printExpr(condition.value)}`;
    case 'mentions':
      return `${condition.source} mentions ${JSON.stringify(condition.word)}`;
    case 'called':
      return `${condition.tool} was called`;
    case 'previous':
      return `the turn before was ${condition.shape}`;
    case 'failed':
      return 'the last call failed';
  }
}

function printClassifier(classifier: Classifier | undefined, all: boolean): string {
  const { labels = [], counts = [], embedding } = classifier ?? {};
  const commonest = [...labels.keys()].sort((a, b) => (counts[b] ?? 0) - (counts[a] ?? 0));
  const named = commonest.map((index) => labels[index] || '(live)');
  return `by words${embedding ? ' and embedding' : ''}, ${count(labels.length, 'label')}: ${some(named, all)}`;
}

function branches(node: Node, program: Program, all: boolean, at = 0): Instruction[] {
  switch (node.kind) {
    case 'if': {
      const yes = branches(node.yes, program, all, at + 1);
      const otherwise = at + 1 + yes.length;
      const gap = node.unsure && node.condition.kind === 'atMost' ? `, live between ${node.unsure.join(' and ')}` : '';
      const test = { op: 'IF', text: `${printCondition(node.condition)}, else ${address(otherwise)}${gap}` };
      return [test, ...yes, ...branches(node.no, program, all, otherwise)];
    }
    case 'class':
      return [{ op: 'SWITCH', text: `to a step ${printClassifier(own(program.models.classifiers, node.model), all)}` }];
    case 'vote': {
      const ids = Object.entries(program.steps).flatMap(([id, { jury }]) => (jury ? [id] : []));
      return [{ op: 'VOTE', text: `for the step whose jury is surest: ${some(ids, all)}` }];
    }
    case 'step':
      return [{ op: 'GOTO', text: `step ${node.step}, confidence ${node.confidence.toFixed(3)}` }];
    case 'live':
      return [{ op: 'LIVE', text: 'the model decides' }];
  }
}

function bind(name: string, expr: Expr): Instruction {
  const binding = { op: 'BIND', text: `${name} = ${printExpr(expr)}`, type: typeOfExpr(expr) };
  return { ...binding, guard: expr.kind !== 'const' };
}

function bindFields(name: string, expr: Expr): Instruction[] {
  if (expr.kind !== 'object') return [bind(name, expr)];
  return expr.fields.map((field) =>
    field.optional ? { ...bind(`${field.name}?`, field.value), guard: false } : bind(field.name, field.value),
  );
}

function bindings(action: Action): Instruction[] {
  if (action.kind === 'reply') return [bind('text', action.text)];
  if (action.kind === 'json') return bindFields('value', action.value);
  return action.calls.flatMap(({ args, each }) => [
    ...(each ? [guard('EACH', `item in ${printExpr(each)}`, 'list')] : []),
    ...bindFields('arguments', args),
  ]);
}

function classifiersIn(action: Action, { models }: Program, all: boolean): Instruction[] {
  const used = walk(action as unknown as Json).flatMap(([, part]) =>
    isObject(part) && part.kind === 'class' ? [part.model] : [],
  );
  return Object.entries(models.classifiers)
    .filter(([name]) => used.includes(name))
    .map(([name, classifier]) => ({
      op: 'CLASS',
      text: `${JSON.stringify(name)} ${printClassifier(classifier, all)}`,
    }));
}

/** The conditions that a jury's trees open with say most about it. */
function printJury({ conditions, jurors }: Jury, all: boolean): Instruction {
  const firsts = jurors.flatMap((juror) => (typeof juror === 'number' ? [] : (conditions[juror[0]] ?? [])));
  const commonest = [...groupBy(firsts, printCondition)].sort(([, a], [, b]) => b.length - a.length);
  const asks = commonest.map(([text]) => text).slice(0, all ? undefined : 3);
  return {
    op: 'JURY',
    text: `${count(jurors.length, 'tree')}${asks.length ? `, asking first: ${asks.join('; ')}` : ''}`,
  };
}

function supportGuards({ channels, ranges, after, cluster }: Support, all: boolean): Instruction[] {
  const checked = Object.entries(channels).filter(([, { tolerance }]) => tolerance < 1);
  // The wording, and the fields of results that hold an enum, say most about where a step applies.
  const telling = ([name, { known }]: (typeof checked)[number]): boolean =>
    name === MESSAGE_WORDS || (name.startsWith('result(') && known.some((feature) => !feature.includes('<')));
  const shown = all ? checked : checked.filter(telling).slice(0, MOST_ITEMS);
  const rest = checked.length - shown.length;
  return [
    ...shown.map(([name, { known, tolerance }]) =>
      guard('KNOWN', `${name} in {${some(known, all)}}${tolerance ? `, or up to ${percent(tolerance)} new` : ''}`),
    ),
    ...(rest ? [guard('KNOWN', `… ${count(rest, 'more feature')} of the input (--all lists them)`)] : []),
    ...Object.entries(ranges).map(([name, range]) =>
      guard('RANGE', `${name} in ${range.map((end) => Number(end.toPrecision(10))).join(' … ')}`),
    ),
    ...(after.length ? [guard('AFTER', after.join(', '))] : []),
    ...(cluster
      ? [guard('NEAR', `embedding to ${count(cluster.centres.length, 'centre')}: ≥ ${cluster.similarity.toFixed(2)}`)]
      : []),
  ];
}

function follows({ tools, next }: StepReport): string {
  if (!tools.length) return '';
  return next ? ` → chain ${shortId(next)}` : ' → the model (no chain yet)';
}

function instructions(step: Step, standing: StepReport, program: Program, all: boolean): Instruction[] {
  const { action, support, safetyCheck, jury } = step;
  const call = ({ tool, args }: { tool: string; args: Expr }): string =>
    `${tool}(${args.kind === 'object' ? args.fields.map(({ name }) => name).join(', ') : 'arguments'})`;
  return [
    ...(jury ? [printJury(jury, all)] : []),
    ...classifiersIn(action, program, all),
    ...bindings(action),
    ...supportGuards(support, all),
    ...(standing.state === 'promoted' ? [guard('SURE', `confidence ≥ ${standing.threshold}`)] : []),
    ...(safetyCheck ? [guard('POLICY', 'serveSafetyChecks, since this answer hardly ever varies')] : []),
    action.kind === 'calls'
      ? { op: 'CALL', text: action.calls.map(call).join(', ') + follows(standing) }
      : { op: 'REPLY', text: action.kind === 'json' ? 'as JSON' : 'text' },
  ];
}

function heading({ id, state, kind, budget, cases, tasks, misses, lacks }: StepReport): string[] {
  const terms = kind && budget ? ` ${kind}, budget ${percent(budget)}` : '';
  const evidence = `${count(cases, 'case')} on ${count(tasks, 'task')}, ${figure(misses)} missed`;
  return ['', `---- step ${id}  ${state}${terms}: ${evidence}`, ...(lacks ? [`---- lacks: ${lacks}`] : [])];
}

export function printAction(action: Action): string {
  if (action.kind !== 'calls') return `REPLY ${printExpr(action.kind === 'reply' ? action.text : action.value)}`;
  const calls = action.calls.map(
    ({ tool, args, each }) => `${tool} ${printExpr(args)}${each ? ` for each item in ${printExpr(each)}` : ''}`,
  );
  return `CALL ${calls.join(', ')}`;
}

export function listProgram(program: Program, standings: StepReport[], all: boolean): string[] {
  let next = 0;
  const print = ({ op, text, type = '', guard }: Instruction): string =>
    `${address(next++)} ${guard ? '>' : ' '} ${op.padEnd(6)} ${type.padEnd(7)} ${text}`;
  const tree = branches(program.root, program, all).map(print);
  const steps = standings.flatMap((standing) => {
    const step = own(program.steps, standing.id);
    return step ? [{ step, standing }] : [];
  });
  if (all || steps.length <= MOST_STEPS) {
    const blocks = steps.map(({ step, standing }) => [
      ...heading(standing),
      ...instructions(step, standing, program, all).map(print),
    ]);
    return [...tree, ...blocks.flat()];
  }
  const rows = steps.map(({ step, standing }) => [
    standing.id,
    standing.state,
    standing.cases,
    standing.misses,
    `${printAction(step.action)}${follows(standing)}${standing.lacks ? `  (lacks: ${standing.lacks})` : ''}`,
  ]);
  return [
    ...tree,
    '',
    `---- ${steps.length} steps (--all lists their guards)`,
    ...table([['STEP', 'STATE', 'CASES', 'MISSED', 'ACTION'], ...rows]),
  ];
}
