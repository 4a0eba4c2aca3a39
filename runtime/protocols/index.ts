import { anthropic } from './anthropic.js';
import { chat } from './chat.js';
import { converse } from './converse.js';
import { gateway } from './gateway.js';
import { gemini } from './gemini.js';
import { ollama } from './ollama.js';
import type { Protocol } from './protocol.js';
import { responses } from './responses.js';

export const PROTOCOLS: Protocol[] = [chat, responses, anthropic, gemini, gateway, converse, ollama];

export function protocolFor(method: string, url: URL, headers: Headers): Protocol | undefined {
  return method === 'POST' ? PROTOCOLS.find((protocol) => protocol.matches(url, headers)) : undefined;
}
