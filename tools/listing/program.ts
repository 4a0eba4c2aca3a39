// Prints a program: its branches, then each rule, which is printed as a "step".
// One instruction a line; a guard, which may deopt, is marked `>`.

import type { RuleReport } from '../../daemon/store/reports/chains.js';
import type { Action } from '../../runtime/core/chain/action.js';
import { expressionsOf, printAction } from '../../runtime/core/chain/action.js';
import type { Node, Program, Rule } from '../../runtime/core/chain/chain.js';
import { printCondition } from '../../runtime/core/chain/condition.js';
import type { Support, Wording } from '../../runtime/core/chain/support.js';
import { faultInWording } from '../../runtime/core/chain/user-wording.js';
import { MESSAGE_WORDS, namesResult } from '../../runtime/core/guard/channel.js';
import type { Classifier } from '../../runtime/core/inference/classifier.js';
import type { Calibration } from '../../runtime/core/inference/score.js';
import { own } from '../../runtime/core/json.js';
import type { Meaning } from '../../runtime/core/meaning/meaning.js';
import { type Expr, inputsOf, printExpr, typeOfExpr } from '../../runtime/core/operators/index.js';
import type { TextTemplate } from '../../runtime/core/operators/text.js';
import { printSlots } from '../../runtime/core/slots.js';
import { table } from '../text/layout.js';
import { shortId } from '../text/names.js';
import { count, figure, percent } from '../text/numbers.js';

interface Instruction {
  op: string;
  text: string;
  type?: string;
  guard?: boolean;
}

/** A chain with more rules than this gets one line for each. */
const MOST_RULES = 8;
const MOST_ITEMS = 5;

const address = (index: number): string => String(index + 1).padStart(4, '0');
const guard = (op: string, text: string, type?: string): Instruction => ({ op, text, type, guard: true });

function abridged(items: string[], all: boolean): string {
  const shown = all ? items : items.slice(0, MOST_ITEMS);
  return [...shown, ...(shown.length < items.length ? [`… ${items.length - shown.length} more`] : [])].join(', ');
}

/** The commonest first. The empty label stands for an answer that the chain does not give. */
function labelsOf({ labels, counts }: Classifier): string[] {
  const commonest = [...labels.keys()].sort((a, b) => (counts[b] ?? 0) - (counts[a] ?? 0));
  return [...new Set(commonest.map((index) => labels[index] || '(live)'))];
}

function printClassifier(classifier: Classifier, all: boolean): string {
  const labels = labelsOf(classifier);
  return `by words${classifier.embedding ? ' and embedding' : ''}, ${count(labels.length, 'label')}: ${abridged(labels, all)}`;
}

function printRanker({ ranker }: Program, all: boolean): string {
  if (!ranker) return 'nothing, since there is no ranker';
  const { embedding, clues } = ranker;
  const read = ['words', ...(embedding ? ['embedding'] : []), ...(clues.length ? [count(clues.length, 'clue')] : [])];
  return `by ${read.join(', ')}: steps ${abridged(labelsOf(ranker), all)}`;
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
    case 'rank':
      return [{ op: 'RANK', text: printRanker(program, all) }];
    case 'rule':
      return [{ op: 'GOTO', text: `step ${node.rule}, confidence ${node.confidence.toFixed(3)}` }];
    case 'live':
      return [{ op: 'LIVE', text: 'the model decides' }];
  }
}

function bind(name: string, expr: Expr): Instruction {
  const binding = { op: 'BIND', text: `${name} = ${printExpr(expr)}`, type: typeOfExpr(expr) };
  return { ...binding, guard: expr.kind !== 'const' };
}

/** A template with each slot under its name, as a user writes their own wording. */
function printTemplate({ parts }: TextTemplate, { slots }: Meaning): string {
  const names = slots.values();
  return JSON.stringify(
    printSlots(parts.map((part) => (typeof part === 'string' ? part : { slot: names.next().value ?? '?' }))),
  );
}

/** A text that compares by meaning is printed as its slots, and then its template. */
function bindText(name: string, expr: Expr, meaning: Meaning | undefined): Instruction[] {
  if (!meaning || expr.kind !== 'template') return [bind(name, expr)];
  const filled = expr.parts.filter((part) => typeof part !== 'string');
  const slots = new Map(filled.map((part, index) => [meaning.slots[index] ?? '?', part]));
  const style = meaning.clauses.filter(({ statement }) => statement === undefined).length;
  return [
    ...Array.from(slots, ([slot, part]) => bind(`{${slot}}`, part)),
    { op: 'SAY', type: 'string', text: `${name} = ${printTemplate(expr, meaning)}` },
    {
      op: 'MEANS',
      text: `the same in ${count(meaning.clauses.length - style, 'clause')}, and ${figure(style)} more of style`,
    },
  ];
}

function bindFields(name: string, expr: Expr, prose: Rule['prose']): Instruction[] {
  if (expr.kind !== 'object') return [bind(name, expr)];
  return expr.fields.flatMap((field) =>
    field.optional
      ? { ...bind(`${field.name}?`, field.value), guard: false }
      : bindText(field.name, field.value, own(prose, field.name)?.meaning),
  );
}

function bindings({ action, meaning, prose }: Rule): Instruction[] {
  if (action.kind === 'reply') return bindText('text', action.text, meaning);
  if (action.kind === 'json') return bindFields('value', action.value, prose);
  return action.calls.flatMap(({ args, each }) => [
    ...(each ? [guard('EACH', `item in ${printExpr(each)}`, 'list')] : []),
    ...bindFields('arguments', args, prose),
  ]);
}

/** The trained models that give an action's values. */
function modelsIn(action: Action, { models }: Program, all: boolean): Instruction[] {
  const inputs = expressionsOf(action).flatMap(inputsOf);
  const used = <Model>(kind: string, byName: Record<string, Model> = {}): [string, Model][] =>
    Object.entries(byName).filter(([name]) =>
      inputs.some((input) => input.kind === kind && 'model' in input && input.model === name),
    );
  return [
    ...used('classifier', models.classifiers).map(([name, classifier]) => ({
      op: 'CLASS',
      text: `${JSON.stringify(name)} ${printClassifier(classifier, all)}`,
    })),
    ...used('value ranker', models.valueRankers).map(([name, { places, type }]) => ({
      op: 'PICK',
      type,
      text: `${JSON.stringify(name)} among the values at ${abridged(places, all)}`,
    })),
  ];
}

function printCalibration({ bias, slope }: Calibration): Instruction {
  return { op: 'SCORE', text: `logit(score) = ${slope} × logit(confidence) ${bias < 0 ? '−' : '+'} ${Math.abs(bias)}` };
}

function userWording(rule: Rule, { wording }: RuleReport): Instruction[] {
  if (wording === undefined) return [];
  const fault = faultInWording(wording, rule);
  return [{ op: 'YOURS', text: JSON.stringify(wording) + (fault ? `, which is not served: ${fault}` : '') }];
}

function wordingGuard(place: string, { known, required, limit }: Wording, all: boolean): Instruction {
  const needs = required.length ? `, and has ${abridged(required, all)}` : '';
  return guard(
    'WORDS',
    `the ${place} is put like ${count(known.length, 'known phrase')}: strangeness ≤ ${limit.toFixed(2)}${needs}`,
  );
}

/** What a program knows beside its branches and rules. These lines are no instructions, and have no address. */
function notes({ ranker, habits }: Program, all: boolean): string[] {
  const clues = ranker?.clues ?? [];
  const { strays = [], readsLate } = habits ?? {};
  return [
    ...(clues.length ? [`---- clues for the ranker: ${abridged(clues.map(printCondition), all)}`] : []),
    ...(strays.length ? [`---- strays, which the model calls and does without: ${abridged(strays, all)}`] : []),
    ...(readsLate ? ['---- the model often makes a read only after it has replied'] : []),
  ];
}

function summary({ action, meaning }: Rule): string {
  const hasSlots = meaning && action.kind === 'reply' && action.text.kind === 'template';
  return hasSlots ? `REPLY ${printTemplate(action.text as TextTemplate, meaning)}` : printAction(action);
}

/** The words that a rule replies with, each slot under its name. Nothing for a rule that calls tools. */
export function replyTemplate(rule: Rule): string | undefined {
  return rule.action.kind === 'calls' ? undefined : summary(rule).replace(/^REPLY /, '');
}

function supportGuards({ channels, ranges, after, cluster, wording = {} }: Support, all: boolean): Instruction[] {
  const checked = Object.entries(channels).filter(([, { tolerance }]) => tolerance < 1);
  // The wording, and the fields of results that hold an enum, say most about where a rule applies.
  const telling = ([name, { known }]: (typeof checked)[number]): boolean =>
    name === MESSAGE_WORDS || (namesResult(name) && known.some((feature) => !feature.includes('<')));
  const shown = all ? checked : checked.filter(telling).slice(0, MOST_ITEMS);
  const rest = checked.length - shown.length;
  return [
    ...shown.map(([name, { known, tolerance }]) =>
      guard('KNOWN', `${name} in {${abridged(known, all)}}${tolerance ? `, or up to ${percent(tolerance)} new` : ''}`),
    ),
    ...(rest ? [guard('KNOWN', `… ${count(rest, 'more feature')} of the input (--all lists them)`)] : []),
    ...Object.entries(ranges).map(([name, range]) =>
      guard('RANGE', `${name} in ${range.map((end) => Number(end.toPrecision(10))).join(' … ')}`),
    ),
    ...Object.entries(wording).map(([place, known]) => wordingGuard(place, known, all)),
    ...(after.length ? [guard('AFTER', after.join(', '))] : []),
    ...(cluster
      ? [guard('NEAR', `embedding to ${count(cluster.centres.length, 'centre')}: ≥ ${cluster.similarity.toFixed(2)}`)]
      : []),
  ];
}

function follows({ tools, next }: RuleReport): string {
  if (!tools.length) return '';
  return next ? ` → chain ${shortId(next)}` : ' → the model (no chain yet)';
}

function instructions(rule: Rule, standing: RuleReport, program: Program, all: boolean): Instruction[] {
  const { action, support, safetyCheck, calibration } = rule;
  const call = ({ tool, args }: { tool: string; args: Expr }): string =>
    `${tool}(${args.kind === 'object' ? args.fields.map(({ name }) => name).join(', ') : 'arguments'})`;
  return [
    ...modelsIn(action, program, all),
    ...bindings(rule),
    ...userWording(rule, standing),
    ...supportGuards(support, all),
    ...(calibration ? [printCalibration(calibration)] : []),
    ...(standing.state === 'promoted' ? [guard('SURE', `score ≥ ${standing.threshold}`)] : []),
    ...(safetyCheck ? [guard('POLICY', 'serveSafetyChecks, since this answer hardly ever varies')] : []),
    action.kind === 'calls'
      ? { op: 'CALL', text: action.calls.map(call).join(', ') + follows(standing) }
      : { op: 'REPLY', text: action.kind === 'json' ? 'as JSON' : 'text' },
  ];
}

function heading({ id, state, kind, budget, cases, tasks, misses, lacks }: RuleReport): string[] {
  const terms = kind && budget ? ` ${kind}, budget ${percent(budget)}` : '';
  const evidence = `${count(cases, 'case')} on ${count(tasks, 'task')}, ${figure(misses)} missed`;
  return ['', `---- step ${id}  ${state}${terms}: ${evidence}`, ...(lacks ? [`---- lacks: ${lacks}`] : [])];
}

export function listProgram(program: Program, standings: RuleReport[], all: boolean): string[] {
  let next = 0;
  const print = ({ op, text, type = '', guard }: Instruction): string =>
    `${address(next++)} ${guard ? '>' : ' '} ${op.padEnd(6)} ${type.padEnd(7)} ${text}`;
  const tree = [...branches(program.root, program, all).map(print), ...notes(program, all)];
  const rules = standings.flatMap((standing) => {
    const rule = own(program.rules, standing.id);
    return rule ? [{ rule, standing }] : [];
  });
  if (all || rules.length <= MOST_RULES) {
    const blocks = rules.map(({ rule, standing }) => [
      ...heading(standing),
      ...instructions(rule, standing, program, all).map(print),
    ]);
    return [...tree, ...blocks.flat()];
  }
  const rows = rules.map(({ rule, standing }) => [
    standing.id,
    standing.state,
    standing.cases,
    standing.misses,
    `${summary(rule)}${follows(standing)}${standing.lacks ? `  (lacks: ${standing.lacks})` : ''}`,
  ]);
  return [
    ...tree,
    '',
    `---- ${rules.length} steps (--all lists their guards)`,
    ...table([['STEP', 'STATE', 'CASES', 'MISSED', 'ACTION'], ...rows]),
  ];
}
