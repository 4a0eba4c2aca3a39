// How advice names the command to run next.

/** Spells out a command that can be pasted into a shell. */
export type Suggest = (...words: string[]) => string;
