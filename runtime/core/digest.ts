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

const FINGERPRINT_BITS = 24;

/**
 * A short number that stands for a text (FNV-1a). It lets a chain recognise a value or a phrase without holding it. It is
 * far quicker than a digest, and many texts share each one.
 */
export function fingerprint(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i += 1) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return ((hash >>> FINGERPRINT_BITS) ^ hash) & (2 ** FINGERPRINT_BITS - 1);
}
