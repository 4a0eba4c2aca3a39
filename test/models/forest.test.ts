import { expect, test } from 'vitest';
import { growForest, rowsOf } from '../../models/training/forest.js';
import { seeded } from '../../models/training/training.js';
import type { Juror } from '../../runtime/core/chain/forest.js';

test('a forest finds two columns that matter together among thirty, and learns from its groups alone', () => {
  const random = seeded();
  const table = Array.from({ length: 400 }, () => Array.from({ length: 30 }, () => random() < 0.5));
  const where = (holds: (row: boolean[], index: number) => boolean) =>
    rowsOf(
      [...table.keys()].filter((index) => holds(table[index], index)),
      table.length,
    );
  const columns = table[0].map((_, column) => ({ rows: where((row) => row[column]), always: false }));
  // The last hundred rows are in no group, and have the opposite answer.
  const groups = Array.from({ length: 300 }, (_, index) => [index]);
  const { jurors: forest } = growForest(
    columns,
    groups,
    where((row, index) => (row[3] && !row[17]) === index < 300),
  );
  const ask = (juror: Juror, row: boolean[]): number =>
    typeof juror === 'number' ? juror : ask(juror[row[juror[0]] ? 1 : 2], row);
  for (const row of table.slice(300)) {
    const votes = forest.reduce<number>((sum, juror) => sum + ask(juror, row), 0);
    expect(votes > forest.length / 2).toBe(row[3] && !row[17]);
  }
});
