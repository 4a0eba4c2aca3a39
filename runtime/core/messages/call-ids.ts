// Ids for served calls. Nine letters and digits suit every provider's rules: a serial number, a seal of the history that
// the call answered, and a checksum. So any process recognises a served call, and a history that was changed before it.
import { digest } from '../digest.js';
import { callTurn, type Turn } from './message.js';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
const SERIAL = 4;
const SEAL = 2;
const CHECKSUM = 3;
const SERIALS = ALPHABET.length ** SERIAL;

function lettersOf(text: string, count: number): string {
  const bytes = digest(`wellworn ${text}`, 2 * count).match(/../g) ?? [];
  return bytes.map((byte) => ALPHABET[Number.parseInt(byte, 16) % ALPHABET.length]).join('');
}

export class CallIds {
  #issued: number;

  /** Counting starts at a random place, so that two processes which serve one run do not give the same id. */
  constructor(random: () => number) {
    this.#issued = Math.floor(random() * SERIALS);
  }

  /** `history` is the hash of the messages that the call answers. */
  next(history: string): string {
    this.#issued = (this.#issued + 1) % SERIALS;
    let serial = '';
    for (let place = SERIAL - 1; place >= 0; place -= 1) {
      serial += ALPHABET[Math.floor(this.#issued / ALPHABET.length ** place) % ALPHABET.length];
    }
    const sealed = serial + lettersOf(serial + history, SEAL);
    return sealed + lettersOf(sealed, CHECKSUM);
  }

  /** A predicted turn as it is served, with an id for each call. */
  assign(turn: Turn, history: string): Turn {
    return turn.calls.length ? callTurn(turn.calls.map((call) => ({ ...call, id: this.next(history) }))) : turn;
  }
}

export function isServedCallId(id: string): boolean {
  return id.length === SERIAL + SEAL + CHECKSUM && lettersOf(id.slice(0, -CHECKSUM), CHECKSUM) === id.slice(-CHECKSUM);
}

export function servedOnAnotherHistory(id: string, history: string): boolean {
  return isServedCallId(id) && lettersOf(id.slice(0, SERIAL) + history, SEAL) !== id.slice(SERIAL, -CHECKSUM);
}
