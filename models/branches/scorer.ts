// Scores the ways to split some cases in two, by what each says about their labels.

import { positions } from '../../runtime/core/inference/packed.js';

/** The log of start × (start + 1) × … for each number of factors up to `most`. */
function risingLogs(start: number, most: number): Float64Array {
  const logs = new Float64Array(most + 1);
  for (let n = 0; n < most; n += 1) logs[n + 1] = (logs[n] as number) + Math.log(start + n);
  return logs;
}

/** Scores a split by how much likelier it makes the labels, under a Dirichlet prior of one case on each side. */
export class Scorer {
  /** Each case's label, as a number. */
  readonly labels: number[];
  readonly #all: Int32Array;
  readonly #yes: Int32Array;
  readonly #each: Float64Array;
  readonly #total: Float64Array;
  #size = 0;
  #gain = 0;

  constructor(names: string[]) {
    const kinds = [...new Set(names)];
    this.labels = names.map((name) => positions(kinds).get(name) as number);
    this.#all = new Int32Array(kinds.length);
    this.#yes = new Int32Array(kinds.length);
    for (const label of this.labels) this.#all[label] = (this.#all[label] as number) + 1;
    this.#each = risingLogs(1 / kinds.length, names.length);
    this.#total = risingLogs(1, names.length);
  }

  /** Starts a split with no case on its yes side. */
  clear(): void {
    this.#yes.fill(0);
    this.#size = 0;
    this.#gain = 0;
  }

  /** Moves a case to the yes side, and gives the split's gain. Only that case's label has to be looked at. */
  move(index: number): number {
    const label = this.labels[index] as number;
    const yes = this.#yes[label] as number;
    this.#gain +=
      change(this.#each, yes, this.#all[label] as number) - change(this.#total, this.#size, this.labels.length);
    this.#yes[label] = yes + 1;
    this.#size += 1;
    return this.#gain;
  }

  gainOf(yes: number[]): number {
    this.clear();
    for (const index of yes) this.move(index);
    return this.#gain;
  }
}

/** What `logs[yes] + logs[all - yes]` gains when `yes` grows by one. */
function change(logs: Float64Array, yes: number, all: number): number {
  return (
    (logs[yes + 1] as number) - (logs[yes] as number) + (logs[all - yes - 1] as number) - (logs[all - yes] as number)
  );
}
