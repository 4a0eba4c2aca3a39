// How large a log may be. It is held in memory whole.

/** `mebibytes` holds for the file, and again for its text after gunzip. */
export const LOG_LIMITS = { mebibytes: 256, lines: 200_000, spans: 200_000, steps: 200_000 } as const;
