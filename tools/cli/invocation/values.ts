// Reads the values of flags.
import { InvalidArgumentError } from 'commander';

export function parseWholeNumber(given: string): number {
  if (!/^[1-9]\d{0,8}$/.test(given)) throw new InvalidArgumentError('It must be a whole number from 1 on.');
  return Number(given);
}

export function parseShare(given: string): number {
  const number = given.endsWith('%') ? Number(given.slice(0, -1)) / 100 : Number(given);
  if (!/\d/.test(given) || !(number >= 0 && number <= 1))
    throw new InvalidArgumentError('It must be a share from 0 to 1, such as 0.9 or 90%.');
  return number;
}
