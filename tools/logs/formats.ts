// The formats of log. To add one, write its reader and name it here.

import { CHAT_RUNS } from './chat-runs.js';
import type { LogFormat } from './format.js';
import { GEN_AI } from './gen-ai.js';
import { LANGFUSE } from './langfuse.js';
import { LITELLM } from './litellm.js';
import { PAIRS } from './pairs.js';

/** In the order of the help. Where two formats would read a value, the later one is the more specific, and gets it. */
export const FORMATS: LogFormat[] = [CHAT_RUNS, PAIRS, LITELLM, GEN_AI, LANGFUSE];

export const VALUE_FORMATS = FORMATS.filter((format) => format.unit !== 'span').reverse();
export const SHAPES = VALUE_FORMATS.flatMap(({ shape }) => shape ?? []).reverse();
export const SPAN_FORMATS = FORMATS.filter((format) => format.unit === 'span').reverse();
