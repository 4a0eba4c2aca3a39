// Ids for served calls. Nine letters and digits suit every provider's rules: a serial number, a seal of the history that
// the call answered, and a checksum. So any process recognises a served call, and a history that was changed before it.
import { randomInt } from 'node:crypto';
import { digest } from '../json.js';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
const SERIALS = 62 ** 4;

let issued = randomInt(SERIALS);

function lettersOf(text: string, count: number): string {
  return [...Buffer.from(digest(`wellworn ${text}`, 2 * count), 'hex')].map((byte) => ALPHABET[byte % 62]).join('');
}

/** `history` is the hash of the messages that the call answers. */
export function servedCallId(history: string): string {
  issued = (issued + 1) % SERIALS;
  const serial = [3, 2, 1, 0].map((place) => ALPHABET[Math.floor(issued / 62 ** place) % 62]).join('');
  const sealed = serial + lettersOf(serial + history, 2);
  return sealed + lettersOf(sealed, 3);
}

export function isServedCallId(id: string): boolean {
  return id.length === 9 && lettersOf(id.slice(0, 6), 3) === id.slice(6);
}

export function servedOnAnotherHistory(id: string, history: string): boolean {
  return isServedCallId(id) && lettersOf(id.slice(0, 4) + history, 2) !== id.slice(4, 6);
}
