// Grows a random forest that tells how likely a yes is, over yes-or-no columns. Sets of rows are bit sets.

import type { ForestTree } from '../../runtime/core/chain/forest.js';
import type { Settings } from '../../runtime/core/settings.js';
import { seeded } from './descent.js';

export type Rows = Uint32Array;

export interface Column {
  rows: Rows;
  /** Whether it takes part even if by itself it says little. */
  always: boolean;
}

export interface GrownForest {
  trees: ForestTree[];
  /** For each row, the votes of the trees that were grown without it. */
  outOfBag: Map<number, number[]>;
}

/** A smaller gain is an error of rounding. */
const ROUNDING = 1e-6;

function mark(rows: Rows, indexes: number[]): Rows {
  for (const index of indexes) rows[index >> 5] = (rows[index >> 5] as number) | (1 << (index & 31));
  return rows;
}

export function rowsOf(indexes: number[], length: number): Rows {
  return mark(new Uint32Array(Math.ceil(length / 32)), indexes);
}

function ones(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** A set of rows by its words that are not empty. Deep in a tree there are few. */
type Sparse = { at: number[]; words: number[] };

function within({ at, words }: Sparse, rows: Rows, inside = true): Sparse {
  const kept: Sparse = { at: [], words: [] };
  for (let i = 0; i < at.length; i += 1) {
    const word = (words[i] as number) & ((rows[at[i] as number] as number) ^ (inside ? 0 : -1));
    if (!word) continue;
    kept.at.push(at[i] as number);
    kept.words.push(word);
  }
  return kept;
}

function common({ at, words }: Sparse, rows: Rows): number {
  let count = 0;
  for (let i = 0; i < at.length; i += 1) count += ones((words[i] as number) & (rows[at[i] as number] as number));
  return count;
}

const sizeOf = ({ words }: Sparse): number => words.reduce((sum, word) => sum + ones(word), 0);

function indexesOf({ at, words }: Sparse): number[] {
  const indexes: number[] = [];
  for (const [i, whole] of words.entries())
    for (let word = whole; word; word &= word - 1) indexes.push(32 * (at[i] as number) + 31 - Math.clz32(word & -word));
  return indexes;
}

function entropy(yes: number, all: number): number {
  return yes && yes < all ? -yes * Math.log(yes / all) - (all - yes) * Math.log(1 - yes / all) : 0;
}

/** How much each column says about which of `rows` are `positive`. */
function gainIn(rows: Sparse, positive: Rows): (column: Rows) => number {
  const hits = within(rows, positive);
  const all = sizeOf(rows);
  const yes = sizeOf(hits);
  const unsplit = entropy(yes, all);
  return (column) => {
    const size = unsplit && common(rows, column);
    if (!size || size === all) return 0;
    const hitsInside = common(hits, column);
    return unsplit - entropy(hitsInside, size) - entropy(yes - hitsInside, all - size);
  };
}

/** How much a column says, in nats, about which of so many rows are among `yes`. */
export function gainAbout(yes: number[], length: number): (column: Rows) => number {
  const everyRow = rowsOf([...Array(length).keys()], length);
  return gainIn({ at: [...everyRow.keys()], words: [...everyRow] }, rowsOf(yes, length));
}

/** `groups` are the rows to learn from. Those of one group are alike, so a tree sees all of them or none. */
export function growForest(columns: Column[], groups: number[][], positive: Rows, settings: Settings): GrownForest {
  const { mostColumns, columnShare, taskShare, deepest } = settings.forest;
  const length = 32 * positive.length;
  const full = { at: [...positive.keys()], words: Array.from(positive, () => -1) };
  const everyRow = within(full, rowsOf(groups.flat(), length));
  const overall = gainIn(everyRow, positive);
  const usable = columns
    .map(({ rows, always }, position) => ({ rows, always, position, gain: overall(rows) }))
    .filter(({ gain }) => gain > 0)
    .sort((a, b) => b.gain - a.gain)
    .filter(({ always }, rank) => always || rank < mostColumns);
  const random = seeded(settings.seed);
  const outOfBag: GrownForest['outOfBag'] = new Map(groups.flat().map((row) => [row, []]));

  // The sample chooses the splits. All rows give the probabilities, so a split that fits only by chance shows.
  const grow = (rows: Sparse, sample: Rows, depth: number): ForestTree => {
    const probability = common(rows, positive) / (sizeOf(rows) || 1);
    const gainOf = gainIn(within(rows, sample), positive);
    let chosen: (typeof usable)[number] | undefined;
    let highest = ROUNDING;
    const tries = depth < deepest && probability > 0 && probability < 1 ? Math.ceil(columnShare * usable.length) : 0;
    for (let tried = 0; tried < tries; tried += 1) {
      const column = usable[Math.floor(random() * usable.length)];
      const gain = column ? gainOf(column.rows) : 0;
      if (gain <= highest) continue;
      chosen = column;
      highest = gain;
    }
    if (!chosen) {
      const inside = within(rows, sample);
      const vote = common(inside, positive) / (sizeOf(inside) || 1);
      for (const row of indexesOf(within(rows, sample, false))) outOfBag.get(row)?.push(vote);
      return Number(probability.toFixed(2));
    }
    const { position, rows: holding } = chosen;
    const side = (holds: boolean): ForestTree => grow(within(rows, holding, holds), sample, depth + 1);
    return [position, side(true), side(false)];
  };
  const trees = Array.from({ length: settings.forest.trees }, () => {
    const sample = new Uint32Array(positive.length);
    for (const group of groups) if (random() < taskShare) mark(sample, group);
    return grow(everyRow, sample, 0);
  });
  return { trees, outOfBag };
}
