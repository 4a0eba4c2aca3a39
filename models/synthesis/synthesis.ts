// Finds the actions that several tasks support.

import { LRUCache } from 'lru-cache';
import type { Action } from '../../runtime/core/chain/action.js';
import { expressionsOf } from '../../runtime/core/chain/action.js';
import { ruleId } from '../../runtime/core/chain/chain-file.js';
import { append, groupBy, maxBy, sumBy } from '../../runtime/core/group.js';
import type { Json } from '../../runtime/core/json.js';
import { memoize, obtain } from '../../runtime/core/memo.js';
import type { Anchor } from '../../runtime/core/messages/anchor.js';
import type { Expr } from '../../runtime/core/operators/index.js';
import { literalsOf } from '../../runtime/core/operators/index.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { countOpenings, countTasks, spansTasks } from '../case.js';
import type { Facts } from './facts.js';
import { factsOf } from './facts.js';
import type { Hypothesis } from './hypothesis.js';
import { plainHypothesis } from './hypothesis.js';
import type { Candidate } from './propose/candidate.js';
import { propose } from './propose/index.js';
import { RequestIndex } from './propose/request-index.js';
import type { Sketch, Slot } from './sketch.js';
import { sketchesOf } from './sketch.js';

/** One way to cut a case's answer into slots, and the expressions that could fill each of them there. */
interface Draft {
  example: Case;
  /** The same for drafts with the same sketch. */
  key: string;
  sketch: Sketch;
  candidates(): Map<string, Candidate>[];
}

/** A request's index is many times the size of its case, so only so many are kept at a time. */
const INDEXES_KEPT = 64;

/** Keeps what does not depend on the fold, so that cross-validation pays for it once. */
export class Synthesis {
  readonly anchor: Anchor;
  readonly settings: Settings;
  readonly #listed: Set<Json>;
  readonly #hypotheses = new Map<string, Hypothesis>();
  readonly #indexes = new LRUCache<Case, RequestIndex>({ max: INDEXES_KEPT });
  readonly #proposals = memoize((_: Case) => new Map<string, Map<string, Candidate>>());

  /** `listed` holds the values that the tools' schemas name. */
  constructor(anchor: Anchor, listed: Set<Json>, settings: Settings) {
    this.anchor = anchor;
    this.settings = settings;
    this.#listed = listed;
  }

  readonly factsOf: (example: Case) => Facts = memoize((example: Case) => factsOf(this.#indexOf(example)));

  propose(example: Case, slot: Slot): Map<string, Candidate> {
    return obtain(this.#proposals(example), JSON.stringify(slot), () =>
      propose(this.#indexOf(example), slot.value, slot.place, this.#listed),
    );
  }

  hypotheses(cases: Case[]): Hypothesis[] {
    const bySketch = groupBy(cases.flatMap(this.#draftsOf), ({ key }) => key);
    const common = [...bySketch.values()].filter((drafts) =>
      spansTasks(
        drafts.map(({ example }) => example),
        this.settings.tasksPerAction,
      ),
    );
    return [...new Set(common.flatMap((drafts) => this.#hypothesesOf(drafts)))];
  }

  #indexOf(example: Case): RequestIndex {
    const index = this.#indexes.get(example) ?? new RequestIndex(example.context, this.settings);
    this.#indexes.set(example, index);
    return index;
  }

  readonly #draftsOf = memoize((example: Case): Draft[] => {
    const drafts = new Map<string, Draft>();
    for (const sketch of sketchesOf(example.turn, this.#indexOf(example))) {
      const slots: Slot[] = [];
      const blank = sketch((slot) => {
        slots.push(slot);
        return { kind: 'const', value: Array.isArray(slot.value) };
      });
      let proposed: Map<string, Candidate>[] | undefined;
      const candidates = (): Map<string, Candidate>[] => {
        proposed ??= slots.map((slot) => this.propose(example, slot));
        return proposed;
      };
      const key = JSON.stringify(blank);
      drafts.set(key, { example, key, sketch, candidates });
    }
    return [...drafts.values()];
  });

  /** Fixed text that no schema names may be one user's, so it needs runs that open differently. */
  #isSupported(action: Action, cases: Case[]): boolean {
    const holdsText = expressionsOf(action)
      .flatMap(literalsOf)
      .some((literal) => typeof literal === 'string' && !this.#listed.has(literal));
    return (holdsText ? countOpenings(cases) : countTasks(cases)) >= this.settings.tasksPerAction;
  }

  /** From each case that is still unexplained, fills the slots so that as many other cases as possible agree. */
  #hypothesesOf(drafts: Draft[]): Hypothesis[] {
    // For each slot and each expression: the drafts in which it gives the slot's value.
    const holders: Map<string, Draft[]>[] = [];
    for (const draft of drafts) {
      for (const [slot, candidates] of draft.candidates().entries()) {
        holders[slot] ??= new Map();
        for (const key of candidates.keys()) append(holders[slot], key, draft);
      }
    }
    const hypotheses: Hypothesis[] = [];
    const explained = new Set<Draft>();
    let barrenSeeds = 0;
    for (const seed of drafts.toReversed()) {
      if (barrenSeeds > this.settings.proposals.mostBarrenSeeds) break;
      if (explained.has(seed) || seed.candidates().some(({ size }) => !size)) continue;
      const chosen: Candidate[] = [];
      let agreeing: Set<Draft> | undefined;
      // The slot with the fewest choices goes first: it says which cases this action is for.
      for (const [slot, candidates] of [...seed.candidates().entries()].sort(([, a], [, b]) => a.size - b.size)) {
        const sharing = (key: string): Draft[] => {
          const holding = holders[slot]?.get(key) ?? [];
          return agreeing ? holding.filter((draft) => agreeing?.has(draft)) : holding;
        };
        const key = maxBy(candidates.keys(), (key) => sharing(key).length) ?? '';
        chosen[slot] = candidates.get(key) as Candidate;
        agreeing = new Set(sharing(key));
      }
      const exprs = chosen.map(({ expr }) => expr);
      const action = seed.sketch(() => exprs.shift() as Expr);
      const supporting = agreeing ? [...agreeing] : drafts;
      if (
        !this.#isSupported(
          action,
          supporting.map(({ example }) => example),
        )
      ) {
        barrenSeeds += 1;
        continue;
      }
      for (const draft of supporting) explained.add(draft);
      const id = ruleId(this.anchor, action);
      hypotheses.push(
        obtain(this.#hypotheses, id, () =>
          plainHypothesis(
            id,
            action,
            sumBy(chosen, ({ cost }) => cost),
          ),
        ),
      );
    }
    return hypotheses;
  }
}
