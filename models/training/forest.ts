// Grows a random forest that tells how likely a yes is, over yes-or-no columns. Sets of rows are bit sets.
import type { Juror } from '../../runtime/core/chain/forest.js';
import { seeded } from './training.js';

export type Rows = Uint32Array;

export interface Column {
  rows: Rows;
  /** Whether it takes part even if by itself it says little. */
  always: boolean;
}

export interface Forest {
  jurors: Juror[];
  /** For each row, the votes of the trees that were grown without it. */
  unseen: Map<number, number[]>;
}

const TREES = 64;
const MOST_COLUMNS = 400;
/** The share of the columns that each split may choose from, and of the groups that each tree is grown on. */
const COLUMN_SHARE = 0.25;
const GROUP_SHARE = 0.8;
const DEEPEST = 10;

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
  const [all, yes] = [sizeOf(rows), sizeOf(hits)];
  const unsplit = entropy(yes, all);
  return (column) => {
    const size = unsplit && common(rows, column);
    if (!size || size === all) return 0;
    const some = common(hits, column);
    return unsplit - entropy(some, size) - entropy(yes - some, all - size);
  };
}

/** `groups` are the rows to learn from. Those of one group are alike, so a tree sees all of them or none. */
export function growForest(columns: Column[], groups: number[][], positive: Rows): Forest {
  const length = 32 * positive.length;
  const full = { at: [...positive.keys()], words: Array.from(positive, () => -1) };
  const everyRow = within(full, rowsOf(groups.flat(), length));
  const overall = gainIn(everyRow, positive);
  const usable = columns
    .map(({ rows, always }, position) => ({ rows, always, position, gain: overall(rows) }))
    .filter(({ gain }) => gain > 0)
    .sort((a, b) => b.gain - a.gain)
    .filter(({ always }, rank) => always || rank < MOST_COLUMNS);
  const random = seeded();
  const unseen: Forest['unseen'] = new Map(groups.flat().map((row) => [row, []]));

  // The sample chooses the splits. All rows give the probabilities, so a split that fits only by chance shows.
  const grow = (rows: Sparse, sample: Rows, depth: number): Juror => {
    const probability = common(rows, positive) / (sizeOf(rows) || 1);
    const gainOf = gainIn(within(rows, sample), positive);
    let [chosen, highest]: [(typeof usable)[number] | undefined, number] = [undefined, 1e-6];
    const tries = depth < DEEPEST && probability > 0 && probability < 1 ? Math.ceil(COLUMN_SHARE * usable.length) : 0;
    for (let tried = 0; tried < tries; tried += 1) {
      const column = usable[Math.floor(random() * usable.length)];
      const gain = column ? gainOf(column.rows) : 0;
      if (gain > highest) [chosen, highest] = [column, gain];
    }
    if (!chosen) {
      const inside = within(rows, sample);
      const vote = common(inside, positive) / (sizeOf(inside) || 1);
      for (const row of indexesOf(within(rows, sample, false))) unseen.get(row)?.push(vote);
      return Number(probability.toFixed(2));
    }
    const { position, rows: holding } = chosen;
    const side = (holds: boolean): Juror => grow(within(rows, holding, holds), sample, depth + 1);
    return [position, side(true), side(false)];
  };
  const jurors = Array.from({ length: TREES }, () => {
    const sample = new Uint32Array(positive.length);
    for (const group of groups) if (random() < GROUP_SHARE) mark(sample, group);
    return grow(everyRow, sample, 0);
  });
  return { jurors, unseen };
}
