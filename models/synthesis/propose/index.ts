// Collects every expression that explains one value in one request.

import { canonical, isScalar, type Json, type Scalar } from '../../../runtime/core/json.js';
import type { Scene } from '../../../runtime/core/messages/context.js';
import { contextFor } from '../../../runtime/core/operators/index.js';
import { isValue, numberIn, tokenize } from '../../../runtime/core/text/tokens.js';
import { interner } from '../../intern.js';
import { type Candidate, formatted, type Place } from './candidate.js';
import { datesFor, isDate } from './dates.js';
import { fieldsFor } from './fields.js';
import { joinsOf, listsOf, sortedListsOf, totalsOf } from './lists.js';
import { allSpansFor, spansFor } from './spans.js';

const MOST_CANDIDATES = 60;
const CONSTANT_COST = 3;

const shared = interner<[string, Candidate]>();

function copiesOf(scene: Scene, value: Scalar, place: Place | undefined): Candidate[] {
  const fields = fieldsFor(scene, value, place);
  if (value === null || value === '' || typeof value === 'boolean') return fields;
  return [...fields, ...spansFor(scene, value)];
}

function computed(scene: Scene, value: Scalar): Candidate[] {
  const numeric = typeof value === 'number' || numberIn(String(value)) !== undefined;
  const totals = numeric ? totalsOf(scene).flatMap((total) => formatted(total, total.value, value)) : [];
  if (typeof value !== 'string') return totals;
  return [...totals, ...datesFor(scene, value), ...joinsOf(scene).filter((joined) => joined.value === value)];
}

/** Fixed text around one id or number: `#` before what the user typed, or a subject line. */
function templatesFor(scene: Scene, text: string): Candidate[] {
  const [token, ...others] = tokenize(text).filter(isValue);
  if (!token || others.length || token.text === text) return [];
  return copiesOf(scene, token.text, undefined).map(({ expr, cost }) => ({
    expr: { kind: 'template', parts: [text.slice(0, token.start), expr, text.slice(token.end)].filter(Boolean) },
    cost: cost + 0.5,
  }));
}

/** An id, a name or a date that came with the request belongs to that request, however many others share it. */
function mayBeConstant(scene: Scene, value: Scalar, copied: boolean): boolean {
  if (typeof value === 'string' && isDate(value) && scene.prompt.clock) return false;
  return !copied || !/\d{3}|@|^\p{Lu}\p{Ll}/u.test(String(value));
}

/** The cheapest first, by their JSON text. `listed` holds the values that the tools' schemas name. */
export function propose(
  scene: Scene,
  value: Json,
  place: Place | undefined,
  listed: Set<Json>,
): Map<string, Candidate> {
  const found: Candidate[] = [];
  if (isScalar(value)) {
    const copies = copiesOf(scene, value, place);
    found.push(...copies, ...computed(scene, value), ...(typeof value === 'string' ? templatesFor(scene, value) : []));
    if (listed.has(value) || mayBeConstant(scene, value, copies.length > 0)) {
      found.push({ expr: { kind: 'const', value }, cost: CONSTANT_COST });
    }
  } else if (Array.isArray(value)) {
    found.push(...listsOf(scene), ...sortedListsOf(scene), ...allSpansFor(scene, value));
  }
  const context = contextFor(scene);
  const wanted = canonical(value);
  const kept = new Map<string, Candidate>();
  for (const { expr, cost } of found.sort((a, b) => a.cost - b.cost)) {
    if (kept.size >= MOST_CANDIDATES && expr.kind !== 'const') continue;
    const given = context.evaluate(expr);
    if (given !== value && (!Array.isArray(given) || canonical(given) !== wanted)) continue;
    const key = JSON.stringify(expr);
    if (!kept.has(key)) kept.set(...shared(cost + key, [key, { expr, cost }]));
  }
  return kept;
}
