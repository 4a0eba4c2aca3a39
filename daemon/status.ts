// What the daemon answers to a `status` request.
import type { EmbedderStatus } from '../models/embedder.js';

export interface DaemonStatus {
  pid: number;
  startedAt: number;
  embedder: EmbedderStatus & { pid?: number };
  /** The last thing that went wrong, if it has not gone right since. */
  problem?: string;
}
