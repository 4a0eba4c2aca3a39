// The conditions that hold in a request, and its numbers: all that a branch may be grown on.
import type { Condition, Size } from '../../runtime/core/chain/condition.js';
import { SIZES } from '../../runtime/core/chain/condition.js';
import type { Json } from '../../runtime/core/json.js';
import { at, isDataKey } from '../../runtime/core/json.js';
import type { Source } from '../../runtime/core/messages/source.js';
import type { Expr } from '../../runtime/core/operators/index.js';
import { isValue, quantityIn, tokenize, tokensOf, wordBefore, wordsOf } from '../../runtime/core/text/tokens.js';
import { interner } from '../intern.js';
import { fieldOf } from './propose/candidate.js';
import type { RequestIndex } from './propose/request-index.js';

/** A `key` is the same for the same thing in any request. */
export interface Fact {
  key: string;
  condition: Condition;
}

/** A number that a request may have, and the condition that puts a limit on it. */
export interface Scale {
  key: string;
  atMost(limit: number): Condition;
}

/** The plainest first: of two that split alike, the first is used. */
export interface Facts {
  conditions: Fact[];
  numbers: { scale: Scale; value: number }[];
}

const sharedFact = interner<Fact>();
const sharedScale = interner<Scale>();

function scaleOf(value: Expr): Scale {
  const key = JSON.stringify(value);
  return sharedScale(key, { key, atMost: (limit) => ({ kind: 'atMost', value, limit }) });
}

const SIZE_SCALES = (Object.keys(SIZES) as Size[]).map((of) => {
  const scale: Scale = { key: of, atMost: (limit) => ({ kind: 'size', of, limit }) };
  return { scale, measure: SIZES[of] };
});

/** The numbers in running text, each by the word before it. */
function quantitiesIn({ context, settings }: RequestIndex, source: Source): Expr[] {
  return context.passages(source).flatMap((passage) => {
    const tokens = tokensOf(passage);
    const places = [...tokens.keys()].filter((index) => quantityIn(tokens[index]?.text ?? '') !== undefined);
    return places.slice(0, settings.facts.mostQuantities).map((index): Expr => {
      const of: Expr = {
        kind: 'span',
        source,
        shape: tokens[index]?.shapes.at(-1),
        before: wordBefore(tokens, index, true),
      };
      return { kind: 'format', style: 'quantity', of };
    });
  });
}

export function factsOf(request: RequestIndex): Facts {
  const { context, settings } = request;
  const facts = new Map<string, Fact>();
  const numbers = new Map<string, Facts['numbers'][number]>();
  const state = (condition: Condition): void => {
    const key = JSON.stringify(condition);
    facts.set(key, sharedFact(key, { key, condition }));
  };
  const measure = (expr: Expr): void => {
    const value = request.evaluator.evaluate(expr);
    if (typeof value !== 'number') return;
    const scale = scaleOf(expr);
    numbers.set(scale.key, { scale, value });
  };

  if (context.justFailed) state({ kind: 'failed' });
  for (const root of request.roots.toReversed()) {
    for (const [path, found] of [...root.scalars.values()].flat()) {
      if (path.some(isDataKey)) continue;
      const value = fieldOf(root.expr, path, found);
      const tokens = typeof found === 'string' ? tokenize(found) : [];
      if (typeof found === 'number') measure(value);
      else if (tokens.length <= settings.facts.longestEnum && !tokens.some(isValue))
        state({ kind: 'equals', value, to: found });
      else measure({ kind: 'format', style: 'quantity', of: value });
      if (context.wasSaid(found)) state({ kind: 'said', value });
    }
    for (const [path] of root.lists) {
      measure({ kind: 'aggregate', op: 'count', list: fieldOf(root.expr, path, at(root.value, path) as Json), by: [] });
    }
  }
  for (const { expr, value } of request.lists) if (context.wasSaid(value)) state({ kind: 'said', value: expr });
  state({ kind: 'previous', shape: context.shapeOfTurn(1) });
  for (const tool of context.tools) state({ kind: 'called', tool });

  const given: Source[] = [{ kind: 'prompt' }, ...request.proseResults, { kind: 'message' }];
  for (const source of given) quantitiesIn(request, source).forEach(measure);
  for (const source of [...given, { kind: 'messages' }, { kind: 'reply' }] satisfies Source[]) {
    for (const passage of context.passages(source)) {
      for (const word of [...wordsOf(passage)].slice(0, settings.facts.mostWords))
        state({ kind: 'mentions', source, word });
    }
  }
  for (const { scale, measure } of SIZE_SCALES) numbers.set(scale.key, { scale, value: measure(context) });
  return { conditions: [...facts.values()], numbers: [...numbers.values()] };
}
