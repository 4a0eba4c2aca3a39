// Reads LiteLLM's standard log line. Its `messages` are the request alone, so a turn among them is no step.

import { isObject, type JsonObject } from '../../runtime/core/json.js';
import { decoded, field } from './fields.js';
import type { CallFormat } from './format.js';
import { readPair } from './pairs.js';
import type { Recorded } from './run.js';
import type { Skip } from './skips.js';

/** What LiteLLM writes in place of all messages when it is set not to log them. */
const WITHHELD = 'redacted-by-litellm';
const CONVERSATIONS = /completion$|responses$|messages$/;

/** A whole run may have a key `response` too, which repeats its last turn. */
function recognises({ messages, response, call_type }: JsonObject): boolean {
  if (messages === undefined) return false;
  if (call_type !== undefined || field(decoded(response), 'choices')) return true;
  return Boolean(response) && Array.isArray(messages) && field(messages.at(-1), 'role') !== 'assistant';
}

function read(line: JsonObject): Recorded | Skip {
  const kind = typeof line.call_type === 'string' ? line.call_type : 'completion';
  if (line.status === 'failure' || !CONVERSATIONS.test(kind)) return 'no-answer';
  if (line.cache_hit === true) return 'duplicate';
  const messages = decoded(line.messages) ?? null;
  if (Array.isArray(messages) && field(messages[0], 'content') === WITHHELD) return 'no-content';
  const parameters = decoded(field(line, 'model_parameters', 'optional_params'));
  const request = {
    ...(isObject(parameters) && parameters),
    ...(line.tools !== undefined && { tools: line.tools }),
    model: line.model ?? '',
    [kind.endsWith('responses') ? 'input' : 'messages']: messages,
  };
  return readPair({ ...line, request });
}

export const LITELLM: CallFormat = {
  unit: 'call',
  help: ['LiteLLM\'s log lines, with "messages" and "response"'],
  recognises,
  read,
};
