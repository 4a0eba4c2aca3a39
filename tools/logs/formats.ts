// The formats of log. To add one, write its reader and name it here.

import { CHAT_RUNS } from './chat-runs.js';
import type { LogFormat } from './format.js';
import { GEN_AI } from './gen-ai.js';
import { LANGFUSE } from './langfuse.js';

/** In the order of the help. Where two formats would read a value, the later one is the more specific, and gets it. */
export const FORMATS: LogFormat[] = [CHAT_RUNS, GEN_AI, LANGFUSE];

export const RUN_FORMATS = FORMATS.filter((format) => format.unit === 'run').reverse();
export const SPAN_FORMATS = FORMATS.filter((format) => format.unit === 'span').reverse();
