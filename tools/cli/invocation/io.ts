// All that a command is given from outside.
import type { Environment } from '../../../runtime/core/environment.js';

export interface Output {
  write(text: string): unknown;
  /** False once the reader has left, which ends a command that follows or watches. */
  writable?: boolean;
  isTTY?: boolean;
  columns?: number;
}

export interface Io {
  stdout: Output;
  stderr: Output;
  env: Record<string, string | undefined>;
  cwd: string;
  /** Asks a command that would go on for long to end, as SIGTERM does. */
  signal: AbortSignal;
  environment: Environment;
  /** Given only if the command has a process to itself, so that it may handle that process's signals. */
  process?: Pick<NodeJS.Process, 'on' | 'off' | 'stdin'>;
}
