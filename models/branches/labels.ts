// Says which rule each case of a group should lead to.

import { append, maxBy } from '../../runtime/core/group.js';
import { memoize } from '../../runtime/core/memo.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { spansTasks } from '../case.js';
import type { Hypothesis } from '../synthesis/hypothesis.js';

/** The label of a case that no rule explains. */
export const UNEXPLAINED = '';

export class Labels {
  readonly #explaining: Map<Case, Hypothesis[]>;
  readonly #settings: Settings;

  constructor(cases: Case[], hypotheses: Hypothesis[], settings: Settings) {
    this.#explaining = new Map(
      cases.map((example) => [example, hypotheses.filter(({ explains }) => explains(example))]),
    );
    this.#settings = settings;
  }

  /** Where several rules explain a case, its label is the one that explains most of the cases beside it. */
  readonly of: (group: Case[]) => string[] = memoize((group: Case[]) => {
    const explaining = group.map((example) => this.#explaining.get(example) ?? []);
    const counts = new Map<Hypothesis, number>();
    for (const hypothesis of explaining.flat()) counts.set(hypothesis, (counts.get(hypothesis) ?? 0) + 1);
    return explaining.map((options) => maxBy(options, (hypothesis) => counts.get(hypothesis) ?? 0)?.id ?? UNEXPLAINED);
  });

  /** The rules that several tasks of a group lead to, each with its cases, the commonest first. */
  readonly rulesIn: (group: Case[]) => { id: string; cases: Case[] }[] = memoize((group: Case[]) => {
    const byLabel = new Map<string, Case[]>();
    for (const [index, label] of this.of(group).entries()) append(byLabel, label, group[index] as Case);
    return Array.from(byLabel, ([id, cases]) => ({ id, cases }))
      .filter(({ id, cases }) => id !== UNEXPLAINED && spansTasks(cases, this.#settings.tasksPerAction))
      .sort((a, b) => b.cases.length - a.cases.length);
  });

  explainedIn(group: Case[]): number {
    return this.of(group).filter((label) => label !== UNEXPLAINED).length;
  }

  /** How many cases of a group its commonest rule gets wrong. */
  missedIn(group: Case[]): number {
    return group.length - (this.rulesIn(group)[0]?.cases.length ?? 0);
  }
}
