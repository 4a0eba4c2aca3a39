// Applies the host's `redact` to everything that Wellworn keeps or learns from.
import { mapStrings } from '../json.js';
import type { Message, StepRequest } from './message.js';

export type Redact = (text: string) => string;

export function redactMessage<M extends Message>(message: M, redact: Redact): M {
  const text = message.text && redact(message.text);
  if (message.role !== 'assistant') return { ...message, text };
  return { ...message, text, calls: message.calls.map((call) => ({ ...call, args: mapStrings(call.args, redact) })) };
}

export function redactRequest(request: StepRequest, redact: Redact): StepRequest {
  const messages = request.messages.map((message) => redactMessage(message, redact));
  return { ...request, prompt: redact(request.prompt), messages };
}
