// What the help of a command that reads logs says of their formats and limits.

import { figure } from '../text/numbers.js';
import { LOG_LIMITS } from './limits.js';

const { mebibytes, lines, spans, steps } = LOG_LIMITS;

export const LOG_HELP = `
A file is JSON or JSON Lines in UTF-8, gzipped if its name ends in .gz. It holds
  - a conversation a line, in the format of OpenAI Chat Completions, the oldest first:
    {"messages": [...], "tools": [...], "model": "...", "agent": "..."}
    Only "messages" is required;
  - or spans of OpenTelemetry GenAI or OpenInference, as OTLP JSON or as a list;
  - or a Langfuse export.
Its limits are ${mebibytes} MiB of text, ${figure(lines)} lines, ${figure(spans)} spans and ${figure(steps)} steps.
`;
