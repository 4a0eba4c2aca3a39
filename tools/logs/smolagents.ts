// smolagents keeps calls and their results as text, under the roles `tool-call` and `tool-response`.

import type { Json } from '../../runtime/core/json.js';
import { parseStructure } from '../../runtime/core/text/structure.js';

const CALLS = /^Calling tools:\s*(\[.*)$/s;
const RESPONSE = /^(?:Call id: (.*)\n)?(?:Observation:\n)?/;

/** The calls are printed as a list in Python. */
export function printedCalls(text: string): Json[] {
  const { value } = parseStructure(CALLS.exec(text.trim())?.[1] ?? '');
  if (!Array.isArray(value)) throw new Error('a message with the role "tool-call" holds no list of calls');
  return value;
}

export function printedResult(text: string): { id: string | undefined; text: string } {
  const [head = '', id] = RESPONSE.exec(text) ?? [];
  return { id, text: text.slice(head.length) };
}
