// Finds the model call in a Langfuse generation.

import { isObject, type Json, type JsonObject } from '../../runtime/core/json.js';
import { treeOf } from './attributes.js';
import { decoded, field, listOf } from './fields.js';
import type { SpanFormat, Traced } from './format.js';
import { tracedIn } from './gen-ai.js';
import { usageOf } from './measures.js';

/** The AI SDK's span around all the model calls of one loop. Langfuse takes it for a generation too. */
const WHOLE_LOOP = /^ai\.(generate|stream)(Text|Object)$/;
/** A value with one of these is a provider's own body. Read as the text of a message, it would be learned as one. */
const FOREIGN_BODY = ['contents', 'candidates', 'content.parts'];

/** The LangChain integration appends each tool to the input, as a message. */
function toolIn(message: Json): Json | undefined {
  const listed = field(message, 'role') === 'tool' && !field(message, 'tool_call_id');
  const content = listed ? decoded(field(message, 'content')) : undefined;
  return field(content, 'function.name', 'input_schema') ? content : undefined;
}

function messagesOf(given: Json | undefined, role: string): Json[] {
  const isMessage = (value: Json): boolean =>
    isObject(value) && !!field(value, 'role', 'message.role', 'call_id', 'tool_calls');
  const value = decoded(given);
  const list = [field(value, 'messages') ?? (field(value, 'object') === 'response' ? field(value, 'output') : value)];
  const items = list.flat().flatMap((item) => item ?? []);
  if (items.some(isMessage) || !given) return items;
  if (FOREIGN_BODY.some((path) => typeof field(value, path) === 'object'))
    throw new Error("it holds Gemini's own bodies, which are read only as a pair of request and response");
  // Anything else is the content of one message, such as a reply in JSON or a list of calls.
  return [{ role, content: given }];
}

function tracedInGeneration(generation: JsonObject): Traced {
  const metadata = decoded(generation.metadata);
  // One that came through OpenTelemetry keeps its attributes, which have the system prompt and the tools.
  const attributes = treeOf(decoded(field(metadata, 'attributes')));
  const kept = tracedIn(attributes);
  const usage = usageOf(
    field(generation, 'inputUsage', 'usage.input', 'usageDetails.input'),
    field(generation, 'usageDetails.input_cache_read', 'usageDetails.input_cached_tokens'),
    field(generation, 'outputUsage', 'usage.output', 'usageDetails.output'),
  );
  if (WHOLE_LOOP.test(String(field(attributes, 'ai.operationId') ?? generation.name))) return { ...kept, input: [] };
  if (kept.input.length && kept.output.length)
    return { ...kept, model: kept.model ?? generation.model, usage: kept.usage ?? usage };
  const request = decoded(generation.input);
  const response = decoded(generation.output);
  const input = messagesOf(generation.input, 'user');
  const system = field(request, 'system', 'instructions') ?? field(response, 'instructions');
  const [choice] = [field(response, 'choices')].flat().filter((listed) => field(listed, 'message.role'));
  const tools = [...listOf(field(request, 'tools')), ...input.flatMap((message) => toolIn(message) ?? [])];
  const ending = ['finish_reason', 'stop_reason', 'incomplete_details.reason', 'response_metadata.finish_reason'];
  return {
    model: field(generation, 'model', 'provided_model_name'),
    tools: tools.length ? tools : kept.tools,
    input: [...(system ? [{ role: 'system', content: system }] : []), ...input.filter((message) => !toolIn(message))],
    output: messagesOf(choice ?? generation.output, 'assistant'),
    finish: field(choice ?? [response].flat()[0], ...ending) ?? kept.finish,
    response: undefined,
    usage,
  };
}

export const LANGFUSE: SpanFormat = {
  unit: 'span',
  help: ['a Langfuse export'],
  containers: ['observations', 'trace', 'data'],
  read: (span) => (span.type === 'GENERATION' ? tracedInGeneration(span) : undefined),
};
