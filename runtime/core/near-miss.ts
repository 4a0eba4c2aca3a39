// Whether a name that a user wrote was probably meant for another.

import { wordsIn } from './effect-words.js';

/** From this length on, a name with two slips is still taken for a misspelling. */
const LONG_NAME = 8;

/** The optimal string alignment distance: letters that are added, dropped, changed or swapped. */
function editDistance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  const cell = (i: number, j: number): number => rows[i]?.[j] ?? Infinity;
  for (let i = 1; i <= a.length; i += 1) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j += 1) {
      const changed = cell(i - 1, j - 1) + Number(a[i - 1] !== b[j - 1]);
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? cell(i - 2, j - 2) + 1 : Infinity;
      row.push(Math.min(cell(i - 1, j) + 1, cell(i, j - 1) + 1, changed, swapped));
    }
  }
  return cell(a.length, b.length);
}

const lettersOf = (name: string): string => wordsIn(name).join('');

/** Whether it differs only by case, separators or a slip of the keys. */
export function isMisspelling(written: string, real: string): boolean {
  const [a, b] = [lettersOf(written), lettersOf(real)];
  const slips = Math.max(a.length, b.length) >= LONG_NAME ? 2 : 1;
  return written !== real && Math.abs(a.length - b.length) <= slips && editDistance(a, b) <= slips;
}

/** A misspelling, or the same words in another order, or with some left out or added, as a server's prefix is. */
export function isNearMiss(written: string, real: string): boolean {
  const [fewer = [], more = []] = [wordsIn(written), wordsIn(real)].sort((a, b) => a.length - b.length);
  const sharesWords = fewer.length > 0 && fewer.every((word) => more.includes(word));
  return written !== real && (sharesWords || isMisspelling(written, real));
}

/** Near misses come first. */
export function nearest(written: string, names: string[]): string | undefined {
  const close = names.filter((name) => isNearMiss(written, name));
  const distance = (name: string): number => editDistance(lettersOf(written), lettersOf(name));
  return (close.length ? close : names).toSorted((a, b) => distance(a) - distance(b))[0];
}
