// Names content by its SHA-256.
import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';

/** Gives the first `length` hexadecimal digits of a text's SHA-256. */
export type Digest = (text: string, length?: number) => string;

export const DIGEST_LENGTH = 20;

const encoder = new TextEncoder();

/** This one runs on any platform. Where whole requests are hashed, the shim passes in Node's, which is faster. */
export const digest: Digest = (text, length = DIGEST_LENGTH) =>
  bytesToHex(sha256(encoder.encode(text))).slice(0, length);
