// Finds a few actions that explain many cases.
import { type Action, perform, toolsIn } from '../../runtime/core/chain/action.js';
import { callsMade } from '../../runtime/core/chain/condition.js';
import { append, groupBy } from '../../runtime/core/group.js';
import { canonical, digest, type Json, walk } from '../../runtime/core/json.js';
import { memoize, memoizeWithin } from '../../runtime/core/memo.js';
import { toolsOf, turnKey } from '../../runtime/core/messages/message.js';
import { contextFor, type Expr } from '../../runtime/core/operators/index.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { best, type Case, countOpenings, countTasks } from '../case.js';
import type { Candidate } from './propose/candidate.js';
import { propose } from './propose/index.js';
import { type Sketch, type Slot, sketchesOf } from './sketch.js';

/** An action, and what it does on any case. */
export interface Rule {
  id: string;
  action: Action;
  cost: number;
  /** Missing if the action reads nothing, or needs a trained model. */
  resolves?(one: Case): boolean;
  repeats?(one: Case): boolean;
  explains(one: Case): boolean;
}

interface Draft {
  one: Case;
  key: string;
  sketch: Sketch;
  /** For each slot. */
  candidates(): Map<string, Candidate>[];
}

const READS_INPUT = /"kind":"(input|span|date)"/;
/** How many cases of a sketch may fail to start an action before the rest are given up. */
const MOST_BARREN_SEEDS = 200;

const toolsAt: (one: Case) => string = memoize(({ turn }: Case) => toolsOf(turn).join());

/** Keeps what does not depend on the fold, so that cross-validation pays for it once. */
export class Synthesis {
  readonly #anchor: string;
  readonly #listed: Set<Json>;
  readonly #rules = new Map<string, Rule>();

  constructor(anchor: string, listed: Set<Json>) {
    this.#anchor = anchor;
    this.#listed = listed;
  }

  idOf(action: unknown): string {
    return digest(this.#anchor + canonical(action), 8);
  }

  readonly propose = memoizeWithin(
    (slot) => JSON.stringify(slot),
    ({ scene }: Case, { value, place }: Slot): Map<string, Candidate> => propose(scene, value, place, this.#listed),
  );

  readonly #draftsOf = memoize((one: Case): Draft[] => {
    const drafts = new Map<string, Draft>();
    for (const sketch of sketchesOf(one.turn, one.scene)) {
      const slots: Slot[] = [];
      const key = JSON.stringify(
        sketch((slot) => ({ kind: 'const', value: slots.push(slot) && Array.isArray(slot.value) })),
      );
      let proposed: Map<string, Candidate>[] | undefined;
      drafts.set(key, {
        one,
        key,
        sketch,
        candidates: () => (proposed ??= slots.map((slot) => this.propose(one, slot))),
      });
    }
    return [...drafts.values()];
  });

  #ruleFor(action: Action, cost: number): Rule {
    const id = this.idOf(action);
    const known = this.#rules.get(id);
    if (known) return known;
    const reads = READS_INPUT.test(JSON.stringify(action));
    const outcomes = new Map<Case | undefined, string>();
    const outcomeOf = (one: Case): string => {
      let outcome = outcomes.get(reads ? one : undefined);
      if (outcome === undefined) {
        const turn = perform(action, contextFor(one.scene));
        outcome = turn ? turnKey(turn) : '';
        outcomes.set(reads ? one : undefined, outcome);
      }
      return outcome;
    };
    const resolves = reads ? (one: Case) => outcomeOf(one) !== '' : undefined;
    const repeats = action.kind === 'calls' ? (one: Case) => callsMade(one.scene).has(outcomeOf(one)) : undefined;
    const tools = toolsIn(action).join();
    const explains = (one: Case): boolean => toolsAt(one) === tools && outcomeOf(one) === one.key;
    const rule = { id, action, cost, resolves, repeats, explains };
    this.#rules.set(id, rule);
    return rule;
  }

  /** Fixed text that no schema names may be one user's, so it needs runs that open differently. */
  #holdsText(action: Action): boolean {
    return walk(action as unknown as Json).some(
      ([path, part]) =>
        typeof part === 'string' && (path.at(-2) === 'parts' || (path.at(-1) === 'value' && !this.#listed.has(part))),
    );
  }

  /** From each case that is still unexplained, fills the slots so that as many other cases as possible agree. */
  #rulesOf(drafts: Draft[]): Rule[] {
    const holders: Map<string, Draft[]>[] = [];
    for (const draft of drafts) {
      for (const [slot, candidates] of draft.candidates().entries()) {
        holders[slot] ??= new Map();
        for (const key of candidates.keys()) append(holders[slot], key, draft);
      }
    }
    const rules: Rule[] = [];
    const explained = new Set<Draft>();
    let barren = 0;
    for (const seed of drafts.toReversed()) {
      if (explained.has(seed) || barren > MOST_BARREN_SEEDS || seed.candidates().some(({ size }) => !size)) continue;
      const chosen: Candidate[] = [];
      let agreeing = new Set(drafts);
      // The slot with the fewest choices goes first: it says which cases this action is for.
      for (const [slot, candidates] of [...seed.candidates().entries()].sort(([, a], [, b]) => a.size - b.size)) {
        const sharing = (key: string): Draft[] => holders[slot]?.get(key)?.filter((draft) => agreeing.has(draft)) ?? [];
        const key = best(candidates.keys(), (key) => sharing(key).length) ?? '';
        chosen[slot] = candidates.get(key) as Candidate;
        agreeing = new Set(sharing(key));
      }
      const exprs = chosen.map(({ expr }) => expr);
      const action = seed.sketch(() => exprs.shift() as Expr);
      const cases = [...agreeing].map(({ one }) => one);
      if ((this.#holdsText(action) ? countOpenings(cases) : countTasks(cases)) < SETTINGS.tasksPerAction) {
        barren += 1;
        continue;
      }
      for (const draft of agreeing) explained.add(draft);
      const cost = chosen.reduce((sum, { cost }) => sum + cost, 0);
      rules.push(this.#ruleFor(action, cost));
    }
    return rules;
  }

  /** Every action that several tasks support. */
  rules(cases: Case[]): Rule[] {
    const bySketch = new Map<string, Draft[]>();
    for (const one of cases) for (const draft of this.#draftsOf(one)) append(bySketch, draft.key, draft);
    const common = [...bySketch.values()].filter(
      (drafts) => countTasks(drafts.map(({ one }) => one)) >= SETTINGS.tasksPerAction,
    );
    return [...new Set(common.flatMap((drafts) => this.#rulesOf(drafts)))];
  }
}

/** Picks rules greedily, each for the cases that it adds. Gives each rule that was picked with those cases. */
export function cover(rules: Rule[], cases: Case[]): Map<Rule, Case[]> {
  const picked = new Map<Rule, Case[]>();
  const taken = new Set<Case>();
  const byTools = groupBy(cases, toolsAt);
  const queue = rules.map((rule) => ({
    rule,
    adds: byTools.get(toolsIn(rule.action).join())?.filter(rule.explains) ?? [],
  }));
  while (queue.length) {
    queue.sort(
      (a, b) => b.adds.length - a.adds.length || a.rule.cost - b.rule.cost || (a.rule.id < b.rule.id ? -1 : 1),
    );
    const { rule, adds } = queue.shift() as (typeof queue)[number];
    if (countTasks(adds) < SETTINGS.tasksPerAction) continue;
    picked.set(rule, adds);
    for (const one of adds) taken.add(one);
    for (const other of queue) other.adds = other.adds.filter((one) => !taken.has(one));
  }
  return picked;
}
