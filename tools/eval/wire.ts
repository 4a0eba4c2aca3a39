// A replay speaks Chat Completions to its shim, whatever the format of its log. This file is that edge.

import type { Turn } from '../../runtime/core/messages/message.js';
import type { Tool } from '../../runtime/core/messages/request.js';
import { chatMessageOf, readChat } from '../../runtime/protocols/chat.js';
import type { LoggedMessage } from '../logs/run.js';

function wireMessage(message: LoggedMessage): object {
  const plain = message.role === 'system' ? { role: 'system', content: message.text } : chatMessageOf(message);
  const opaque = message.parts.flatMap((part) => (part.type === 'opaque' ? { type: part.name } : []));
  // The shim has to see what is not text, since it declines a request that holds any.
  return opaque.length ? { ...plain, content: [{ type: 'text', text: message.text }, ...opaque] } : plain;
}

export function requestBody(model: string, tools: Tool[], messages: LoggedMessage[]): string {
  return JSON.stringify({
    model,
    messages: messages.map(wireMessage),
    tools: tools.map(({ name, description, schema, readOnly }) => ({
      type: 'function',
      function: { name, description, parameters: schema },
      annotations: readOnly === undefined ? undefined : { readOnlyHint: readOnly },
    })),
  });
}

export function responseWith(id: string, turn: Turn): Response {
  const choice = { message: chatMessageOf(turn), finish_reason: turn.calls.length ? 'tool_calls' : 'stop' };
  return Response.json({ id, choices: [choice] });
}

export async function turnInResponse(response: Response): Promise<Turn> {
  const { choices } = (await response.json()) as { choices: [{ message: object }] };
  return readChat({ messages: [choices[0].message] }).messages[0] as Turn;
}
