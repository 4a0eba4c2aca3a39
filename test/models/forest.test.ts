import { expect, test } from 'vitest';
import { seeded } from '../../models/training/descent.js';
import { growForest, rowsOf } from '../../models/training/forest.js';
import type { ForestTree } from '../../runtime/core/chain/forest.js';
import { SETTINGS } from '../../runtime/core/settings.js';

test('a forest finds two columns that matter together among thirty, and learns from its groups alone', () => {
  const random = seeded(20_011);
  const table = Array.from({ length: 400 }, () => Array.from({ length: 30 }, () => random() < 0.5));
  const where = (holds: (row: boolean[], index: number) => boolean) =>
    rowsOf(
      [...table.keys()].filter((index) => holds(table[index], index)),
      table.length,
    );
  const columns = table[0].map((_, column) => ({ rows: where((row) => row[column]), always: false }));
  // The last hundred rows are in no group, and have the opposite answer.
  const groups = Array.from({ length: 300 }, (_, index) => [index]);
  const { trees: forest } = growForest(
    columns,
    groups,
    where((row, index) => (row[3] && !row[17]) === index < 300),
    SETTINGS,
  );
  const ask = (tree: ForestTree, row: boolean[]): number =>
    typeof tree === 'number' ? tree : ask(tree[row[tree[0]] ? 1 : 2], row);
  for (const row of table.slice(300)) {
    const votes = forest.reduce<number>((sum, tree) => sum + ask(tree, row), 0);
    expect(votes > forest.length / 2).toBe(row[3] && !row[17]);
  }
});
