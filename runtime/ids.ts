// Ids for served turns. Nine letters and digits suit every provider's rules; the last three are a checksum, so that a
// served call is recognised in any history without a lookup.
import { randomInt } from 'node:crypto';
import { digest } from './json.js';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';

function checksum(text: string): string {
  return [...Buffer.from(digest(`wellworn ${text}`, 6), 'hex')].map((byte) => ALPHABET[byte % 62]).join('');
}

export function servedCallId(): string {
  const random = Array.from({ length: 6 }, () => ALPHABET[randomInt(62)]).join('');
  return random + checksum(random);
}

export function isServedCallId(id: string): boolean {
  return id.length === 9 && checksum(id.slice(0, 6)) === id.slice(6);
}
