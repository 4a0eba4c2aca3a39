// How a command fails.

/** A failure, with the lines that say what to do next. */
export class CommandError extends Error {
  readonly advice: string[];
  readonly exitCode: number;

  constructor(message: string, advice: string[], exitCode = 1) {
    super(message);
    this.advice = advice;
    this.exitCode = exitCode;
  }
}
