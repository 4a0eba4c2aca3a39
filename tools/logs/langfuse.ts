// Finds the model call in a Langfuse generation.

import { isObject, type Json, type JsonObject } from '../../runtime/core/json.js';
import { treeOf } from './attributes.js';
import { decoded, field, listOf } from './fields.js';
import type { SpanFormat, Traced } from './format.js';
import { tracedIn } from './gen-ai.js';

/** The LangChain integration appends each tool to the input, as a message. */
function toolIn(message: Json): Json | undefined {
  const listed = field(message, 'role') === 'tool' && !field(message, 'tool_call_id');
  const content = listed ? decoded(field(message, 'content')) : undefined;
  return field(content, 'function.name', 'input_schema') ? content : undefined;
}

function messagesOf(given: Json | undefined, role: string): Json[] {
  const isMessage = (value: Json): boolean => isObject(value) && !!field(value, 'role', 'message.role', 'call_id');
  const value = decoded(given);
  const list = [field(value, 'messages') ?? (field(value, 'object') === 'response' ? field(value, 'output') : value)];
  const items = list.flat().flatMap((item) => item ?? []);
  // Anything else is the text of one message, such as a reply in JSON.
  return items.some(isMessage) || !given ? items : [{ role, content: given }];
}

function tracedInGeneration(generation: JsonObject): Traced {
  // One that came through OpenTelemetry keeps its attributes, which have the system prompt and the tools.
  const kept = tracedIn(treeOf(decoded(field(decoded(generation.metadata), 'attributes'))));
  if (kept.input.length && kept.output.length) return { ...kept, model: kept.model ?? generation.model };
  const request = decoded(generation.input);
  const response = decoded(generation.output);
  const input = messagesOf(generation.input, 'user');
  const system = field(request, 'system', 'instructions') ?? field(response, 'instructions');
  const [choice] = field(response, 'object') === 'chat.completion' ? listOf(field(response, 'choices')) : [];
  return {
    model: field(generation, 'model', 'provided_model_name'),
    tools: [...listOf(field(request, 'tools')), ...input.flatMap((message) => toolIn(message) ?? [])],
    input: [...(system ? [{ role: 'system', content: system }] : []), ...input.filter((message) => !toolIn(message))],
    output: messagesOf(choice ?? generation.output, 'assistant'),
    finish: field(choice ?? response, 'finish_reason', 'stop_reason'),
    response: undefined,
  };
}

export const LANGFUSE: SpanFormat = {
  unit: 'span',
  help: ['a Langfuse export'],
  containers: ['observations', 'trace', 'data'],
  read: (span) => (span.type === 'GENERATION' ? tracedInGeneration(span) : undefined),
};
