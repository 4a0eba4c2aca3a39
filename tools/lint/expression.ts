// Checks an expression: that each operator gets the types that it takes, and that all it names can be there.
import { own, type ValueType } from '../../runtime/core/json.js';
import type { Tool } from '../../runtime/core/messages/request.js';
import { type Expr, printExpr, typeOfExpr } from '../../runtime/core/operators/index.js';
import type { Models } from '../../runtime/core/operators/operator.js';
import { STYLES } from '../../runtime/core/operators/text.js';
import { holesOf, type Template } from '../../runtime/core/text/template.js';
import type { Problem } from './chain.js';

export type Note = (level: Problem['level'], rule: Problem['rule'], text: string) => void;

export interface Setting {
  anchor: string;
  models: Models;
  /** Missing if they are not known. */
  tools?: Tool[];
  template?: Template;
  inLoop?: boolean;
}

const COLLECTION: ValueType[] = ['list', 'object'];
const SCALAR: ValueType[] = ['string', 'number', 'boolean', 'null'];

/** Each with the types that it may have, and whether it may read `item`. */
function operandsOf(expr: Expr): [Expr, ValueType[], looped?: true][] {
  switch (expr.kind) {
    case 'aggregate':
      return [[expr.list, COLLECTION]];
    case 'array':
      return expr.items.map((item) => [item, ['any']]);
    case 'date':
      return [[expr.add, ['number']]];
    case 'field':
      return [[expr.of, expr.path.length ? COLLECTION : [expr.type]]];
    case 'format':
      return [[expr.of, [STYLES[expr.style](1) === undefined ? 'string' : 'number']]];
    case 'join':
    case 'next':
      return [[expr.list, ['list']]];
    case 'lookup':
      return [[expr.key, SCALAR]];
    case 'map':
      return [
        [expr.list, COLLECTION],
        [expr.body, ['any'], true],
      ];
    case 'match':
      return [
        [expr.list, COLLECTION],
        [expr.value, SCALAR],
      ];
    case 'object':
      return expr.fields.map(({ value }) => [value, ['any']]);
    case 'template':
      return expr.parts.flatMap((part): [Expr, ValueType[]][] =>
        typeof part === 'string' ? [] : [[part, ['string']]],
      );
    case 'class':
    case 'const':
    case 'input':
    case 'span':
    case 'tagged':
      return [];
  }
}

function toolProblem(tool: string | undefined, { anchor, tools }: Setting): string | undefined {
  if (!tool) return 'it names no tool';
  if (anchor === 'opening') return 'no tool has been called at the opening';
  // An agent that is handed a run sees calls to tools that it does not offer itself.
  return tools && !anchor.includes(tool) && !tools.some(({ name }) => name === tool)
    ? `the agent offers no tool ${tool}`
    : undefined;
}

function whyUnbound(expr: Expr, setting: Setting): string | undefined {
  const { models, template, inLoop } = setting;
  if (expr.kind === 'class') return own(models.classifiers, expr.model) ? undefined : 'there is no such classifier';
  if (expr.kind === 'tagged') return own(models.taggers, expr.model) ? undefined : `there is no tagger "${expr.model}"`;
  if (expr.kind === 'input' && expr.from === 'item') return inLoop ? undefined : 'it stands in no `map` or `each`';
  if (expr.kind === 'input') return /^(result|call)/.test(expr.from) ? toolProblem(expr.tool, setting) : undefined;
  if (expr.kind !== 'span' || ['message', 'messages', 'reply', 'prompt'].includes(expr.source)) return undefined;
  const [, tool, hole] = /^(?:result of (.+)|prompt: (.*))$/s.exec(expr.source) ?? [];
  if (tool) return toolProblem(tool, setting);
  if (hole === undefined) return `"${expr.source}" is no source of text`;
  return template && own(holesOf(template, template.join('')), hole) === undefined
    ? `the prompt has no hole "${hole}"`
    : undefined;
}

export function checkExpr(expr: Expr, wanted: ValueType[], setting: Setting, note: Note): void {
  const type = typeOfExpr(expr);
  const unbound = whyUnbound(expr, setting);
  if (unbound) note('error', 'unbound', `${printExpr(expr)} can have no value: ${unbound}`);
  if (type !== 'any' && !wanted.includes('any') && !wanted.includes(type))
    note('error', 'type', `${printExpr(expr)} is ${type}, where ${wanted.join(' or ')} is needed`);
  for (const [operand, types, looped] of operandsOf(expr))
    checkExpr(operand, types, looped ? { ...setting, inLoop: true } : setting, note);
}
