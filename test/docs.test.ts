import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { GUARD, REASONS } from '../runtime/core/guard/table.js';

const root = new URL('..', import.meta.url);
const read = (page: string) => readFileSync(new URL(page, root), 'utf8');

/** The cells of the first table under a heading of the guard's page, without the table's head. */
function rowsUnder(heading: string) {
  const [, section] = read('docs/guard.md').split(`\n## ${heading}\n`);
  const [table] = section.match(/(^\|.*\n)+/m) ?? [''];
  const lines = table.trim().split('\n').slice(2);
  return lines.map((line) => line.slice(2, -2).split(' | '));
}

test("the guard's page lists the checks in their order", () => {
  expect(rowsUnder('The checks').map(([name]) => name.toLowerCase())).toEqual(GUARD.map(({ name }) => name));
});

test("the guard's page lists every reason with its meaning", () => {
  const rows = Object.entries(REASONS).map(([name, { deopt, meaning }]) => [
    `\`${name}\``,
    deopt ? 'Yes' : 'No',
    meaning,
  ]);
  expect(rowsUnder('Reasons').sort()).toEqual(rows.sort());
});

test('every source file that the docs name exists', () => {
  const pages = readdirSync(new URL('docs', root)).filter((name) => name.endsWith('.md'));
  const text = ['README.md', ...pages.map((name) => `docs/${name}`)].map(read).join('\n');
  const named = text.match(/(?<=`)(runtime|models|daemon|tools|migrations)\/[\w/.-]*(?=`)/g) ?? [];
  expect(named.length).toBeGreaterThan(10);
  expect(named.filter((path) => !existsSync(new URL(path, root)))).toEqual([]);
});
