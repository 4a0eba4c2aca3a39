// One action for all calls to a tool, or all JSON replies, where no few fixed ones will do: each field is learned by
// itself, and may be optional, tagged in the message, classified or looked up.

import type { Action } from '../../runtime/core/chain/action.js';
import { groupBy } from '../../runtime/core/group.js';
import { classify } from '../../runtime/core/inference/classifier.js';
import { LONGEST_TAGGED } from '../../runtime/core/inference/tagger.js';
import { at, canonical, isObject, type Json, type Path } from '../../runtime/core/json.js';
import { memoize } from '../../runtime/core/memo.js';
import { jsonReply } from '../../runtime/core/messages/message.js';
import { contextFor, type Expr } from '../../runtime/core/operators/index.js';
import { type Models, printPath } from '../../runtime/core/operators/operator.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { occurrences, tokensOf } from '../../runtime/core/text/tokens.js';
import { best, type Case, countOpenings, countTasks } from '../case.js';
import { trainClassifier } from '../training/classifier.js';
import { type Marked, trainTagger } from '../training/tagger.js';
import type { Rule, Synthesis } from './cover.js';
import { factsOf } from './facts.js';

/** A way to fill one field, and the cases that it could get right. */
interface Way {
  expr: Expr;
  reaches(one: Case): boolean;
}

/** A way without a model is taken if it is right this often. */
const PLAIN_ENOUGH = 0.9;
const LEAST_REACH = 0.6;
const VOTERS = 200;

/** The tool of a turn with one call; '' for a JSON reply; else nothing. */
export function subjectOf({ turn }: Case): string | undefined {
  if (turn.calls.length) return turn.calls.length === 1 ? turn.calls[0]?.name : undefined;
  return jsonReply(turn.text) && '';
}

const valueAt = ({ turn }: Case, path: Path): Json | undefined =>
  at(turn.calls[0]?.args ?? jsonReply(turn.text)?.value, path);
const textAt = (one: Case, path: Path): string =>
  valueAt(one, path) === undefined ? '' : canonical(valueAt(one, path));

function placesIn(one: Case, path: Path): [number, number][] {
  const [{ message }, text] = [one.scene, String(valueAt(one, path))];
  const tokens = tokensOf(message);
  if (tokens.length > LONGEST_TAGGED) return [];
  return occurrences(message, text).filter(([first]) => message.text.startsWith(text, tokens[first]?.start));
}

class Opening {
  readonly tagged: Path[] = [];
  readonly classifiers: Models['classifiers'] = {};
  readonly #subject: string;
  readonly #cases: Case[];
  readonly #synthesis: Synthesis;

  constructor(subject: string, cases: Case[], synthesis: Synthesis) {
    this.#subject = subject;
    this.#cases = cases;
    this.#synthesis = synthesis;
  }

  #share(cases: Case[], way: Way | undefined): number {
    return way ? cases.filter(way.reaches).length / cases.length : 0;
  }

  #plain(expr: Expr, path: Path): Way {
    return {
      expr,
      reaches: (one) => JSON.stringify(contextFor(one.scene).evaluate(expr)) === JSON.stringify(valueAt(one, path)),
    };
  }

  #voted(present: Case[], path: Path): Way | undefined {
    const place = { tool: this.#subject, path };
    const proposed = present
      .slice(-VOTERS)
      .flatMap((one) => [...this.#synthesis.propose(one, { value: valueAt(one, path) ?? null, place })]);
    const winner = best(groupBy(proposed, ([key]) => key).values(), ({ length }) => length)?.[0]?.[1];
    return winner && this.#plain(winner.expr, path);
  }

  #lookedUp(present: Case[], path: Path): Way | undefined {
    const rows = present.flatMap((one) =>
      factsOf(one.scene).conditions.flatMap(({ condition: fact }) => (fact.kind === 'equals' ? [{ fact, one }] : [])),
    );
    const columns = [...groupBy(rows, ({ fact }) => JSON.stringify(fact.value)).values()];
    const ways = columns
      .filter(({ length }) => length >= LEAST_REACH * present.length)
      .map((column) => {
        const table = [...groupBy(column, ({ fact }) => canonical(fact.to)).values()].flatMap(
          (keyed): [Json, Json][] => {
            const common = best(groupBy(keyed, ({ one }) => textAt(one, path)).values(), ({ length }) => length) ?? [];
            return common[0] && countOpenings(common.map(({ one }) => one)) >= SETTINGS.tasksPerAction
              ? [[common[0].fact.to, valueAt(common[0].one, path) ?? null]]
              : [];
          },
        );
        return this.#plain({ kind: 'lookup', key: column[0]?.fact.value as Expr, table }, path);
      });
    return best(ways, (way) => this.#share(present, way));
  }

  #tagged(present: Case[], path: Path): Way | undefined {
    const span: Expr = { kind: 'tagged', model: this.#subject, label: printPath(path) };
    const type = typeof valueAt(present[0] as Case, path);
    const way: Way = {
      expr: type === 'number' ? { kind: 'format', style: 'number', of: span } : span,
      reaches: (one) =>
        valueAt(one, path) === undefined || (typeof valueAt(one, path) === type && placesIn(one, path).length > 0),
    };
    if (!['string', 'number'].includes(type) || this.#share(present, way) < LEAST_REACH) return undefined;
    this.tagged.push(path);
    return way;
  }

  #classified(path: Path): Way | undefined {
    const groups = groupBy(this.#cases, (one) => textAt(one, path));
    const labels = new Set(
      [...groups.keys()].filter((label) => countOpenings(groups.get(label) ?? []) >= SETTINGS.tasksPerAction),
    );
    const model = this.#subject + printPath(path);
    const way: Way = { expr: { kind: 'class', model }, reaches: (one) => labels.has(textAt(one, path)) };
    if (this.#share(this.#cases, way) < LEAST_REACH) return undefined;
    const classifier = trainClassifier(
      this.#cases.filter(way.reaches).map((one) => ({ ...one, label: textAt(one, path) })),
    );
    if (!classifier) return undefined;
    this.classifiers[model] = classifier;
    // A case whose value the message does not settle must not become part of the step's support.
    return { ...way, reaches: memoize((one: Case) => classify(classifier, one.scene)?.label === textAt(one, path)) };
  }

  way(path: Path): Way | undefined {
    const present = this.#cases.filter((one) => valueAt(one, path) !== undefined);
    if (countTasks(present) < SETTINGS.tasksPerAction) return undefined;
    if (present.every((one) => isObject(valueAt(one, path)))) return this.#object(present, path);
    const plain = best([this.#voted(present, path), this.#lookedUp(present, path)], (way) =>
      this.#share(this.#cases, way),
    );
    const reach = Math.min(this.#share(present, plain), this.#share(this.#cases, plain));
    // Of a span, the tagger also says how sure it is.
    const learned = reach >= PLAIN_ENOUGH && plain?.expr.kind !== 'span' ? undefined : this.#tagged(present, path);
    return (
      learned ??
      (reach >= PLAIN_ENOUGH ? plain : (this.#classified(path) ?? (reach >= LEAST_REACH ? plain : undefined)))
    );
  }

  #object(present: Case[], path: Path): Way {
    const keysIn = (one: Case): string[] => Object.keys(valueAt(one, path) ?? {});
    const ways = new Map<string, Way>();
    // A call's arguments are sorted, so that the action stays the same as cases come and go. A reply keeps its order.
    const names = [...new Set(present.flatMap(keysIn))];
    for (const name of this.#subject ? names.sort() : names) {
      const way = this.way([...path, name]);
      if (way) ways.set(name, way);
    }
    const fields = [...ways].map(([name, { expr }]) => ({
      name,
      value: expr,
      ...(!present.every((one) => keysIn(one).includes(name)) && { optional: true as const }),
    }));
    const reaches = (one: Case): boolean =>
      keysIn(one).every((name) => ways.has(name)) && [...ways.values()].every((way) => way.reaches(one));
    return { expr: { kind: 'object', fields }, reaches };
  }
}

/** Where values could overlap, the longest is placed first. */
function marked(one: Case, paths: Path[]): Marked {
  const spans: Marked['spans'] = [];
  const given = paths.filter((path) => valueAt(one, path) !== undefined);
  for (const path of given.sort((a, b) => textAt(one, b).length - textAt(one, a).length)) {
    const free = placesIn(one, path).find(([first, end]) =>
      spans.every((span) => end <= span.first || first >= span.end),
    );
    if (free) spans.push({ label: printPath(path), first: free[0], end: free[1] });
  }
  return { passage: one.scene.message, task: one.task, spans };
}

/** Adds the models that it trains to `models`. Gives nothing if it would explain no more than `toBeat` cases. */
export function openRule(
  subject: string,
  cases: Case[],
  toBeat: number,
  synthesis: Synthesis,
  models: Models,
): Rule | undefined {
  const opening = new Opening(subject, cases, synthesis);
  const way = opening.way([]);
  const reached = new Set(way ? cases.filter(way.reaches) : []);
  if (!way || reached.size <= toBeat) return undefined;
  models.classifiers = { ...models.classifiers, ...opening.classifiers };
  if (opening.tagged.length) {
    models.taggers = {
      ...models.taggers,
      [subject]: trainTagger([...reached].map((one) => marked(one, opening.tagged))),
    };
  }
  const action: Action = subject
    ? { kind: 'calls', calls: [{ tool: subject, args: way.expr }] }
    : { kind: 'json', value: way.expr };
  return { id: synthesis.idOf(action), action, cost: Infinity, explains: (one) => reached.has(one) };
}
