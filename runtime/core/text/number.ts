// Tells a number from an id that looks like one, in a text that does not say which it is.

/** `12.50` is a number. `01234`, `12e345` and a long run of digits are ids, which a number would not keep. */
export function numberOrText(text: string): number | string {
  const plain = /^-?(0|[1-9]\d*)(\.\d+)?$/.test(text) && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER;
  return plain ? Number(text) : text;
}
