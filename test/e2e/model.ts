// A scripted model. It answers one request at a time, with the move that it was last given.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { type Move, say } from './script.js';

/** Requests to this are answered in memory. It is the same for all rigs, since the host is part of a version. */
export const MODEL_URL = 'http://scripted.invalid/v1';

interface Asked {
  model: string;
  stream?: boolean;
}

export class ScriptedModel {
  move: Move = say('');
  /** The model name that responses report. */
  snapshot: string | undefined;
  /** The body of the last request. */
  got: unknown;
  calls = 0;
  #server: Server | undefined;

  /** Any other address is a mock that the test has started itself. */
  readonly fetch: typeof fetch = async (input, init) => {
    if (!String(input).startsWith(MODEL_URL)) return fetch(input, init);
    const { type, text } = this.#answer(JSON.parse(String(init?.body)));
    return new Response(text, { headers: { 'content-type': type } });
  };

  /** For agents that are processes of their own. Gives the URL, which is on the loopback interface. */
  async listen(): Promise<string> {
    this.#server ??= createServer(async (request, response) => {
      // An agent may be killed in the middle of its request.
      const asked = await json(request).catch(() => undefined);
      if (!asked) return;
      const { type, text } = this.#answer(asked as Asked);
      response.setHeader('content-type', type).end(text);
    }).listen(0, '127.0.0.1');
    // A slow agent would otherwise race with the closing of its idle socket.
    this.#server.keepAliveTimeout = 0;
    if (!this.#server.listening) await once(this.#server, 'listening');
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1`;
  }

  close(): void {
    this.#server?.closeAllConnections();
    this.#server?.close();
  }

  #answer(asked: Asked): { type: string; text: string } {
    const { move } = this;
    this.calls += 1;
    this.got = asked;
    const head = { id: `chatcmpl-${this.calls}`, created: 1, model: this.snapshot ?? asked.model };
    const call = 'tool' in move && {
      id: `call_${this.calls}`,
      type: 'function',
      function: { name: move.tool, arguments: JSON.stringify(move.args) },
    };
    const message = {
      role: 'assistant',
      content: 'say' in move ? move.say : null,
      ...(call && { tool_calls: [call] }),
    };
    const finish_reason = call ? 'tool_calls' : 'stop';
    if (!asked.stream) {
      const choices = [{ index: 0, message, finish_reason }];
      const usage = { prompt_tokens: 100, completion_tokens: 10 };
      return { type: 'application/json', text: JSON.stringify({ ...head, object: 'chat.completion', choices, usage }) };
    }
    const delta = { ...message, ...(call && { tool_calls: [{ index: 0, ...call }] }) };
    const chunks = [
      { index: 0, delta, finish_reason: null },
      { index: 0, delta: {}, finish_reason },
    ].map((choice) => JSON.stringify({ ...head, object: 'chat.completion.chunk', choices: [choice] }));
    return { type: 'text/event-stream', text: [...chunks, '[DONE]'].map((data) => `data: ${data}\n\n`).join('') };
  }
}
