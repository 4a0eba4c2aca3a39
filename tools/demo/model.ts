// The scripted model: the demo's script behind a Chat Completions endpoint on the loopback interface.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { type Message, MODEL_NAME } from './agent.js';
import { answer, type Depth } from './script.js';

/** In dollars for a million tokens. They are examples, of the size that a hosted model's are. */
export const PRICES = { input: 2.5, output: 10 };

/** A script has no tokens, so four characters count as one. */
const tokensIn = (value: object): number => Math.ceil(JSON.stringify(value).length / 4);

export class ScriptedModel {
  /** Changing this is drift: the model answers differently, and nothing in a request or a response says why. */
  depth: Depth = 'surface';
  /** The requests that reached it. */
  calls = 0;
  /** What they would have cost at its prices. */
  dollars = 0;
  readonly #random: () => number;

  readonly #server = createServer(async (request, response) => {
    try {
      const body = (await json(request)) as { messages: Message[] };
      const message = answer(body.messages, this.depth, this.#random);
      const usage = { prompt_tokens: tokensIn(body), completion_tokens: tokensIn(message) };
      const choices = [{ index: 0, message, finish_reason: message.tool_calls ? 'tool_calls' : 'stop' }];
      this.calls += 1;
      this.dollars += (usage.prompt_tokens * PRICES.input + usage.completion_tokens * PRICES.output) / 1e6;
      response.setHeader('content-type', 'application/json');
      response.end(
        JSON.stringify({ id: `scripted-${this.calls}`, object: 'chat.completion', model: MODEL_NAME, choices, usage }),
      );
    } catch {
      response.writeHead(400).end();
    }
  });

  constructor(random: () => number) {
    this.#random = random;
  }

  /** Gives the base URL. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1`;
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }
}
