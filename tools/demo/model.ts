// The scripted model: a few rules behind a Chat Completions endpoint on the loopback interface.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Message } from './agent.js';

const reply = (content: string): Message => ({ role: 'assistant', content });

function call(name: string, args: object): Message {
  const made = {
    id: `call_${randomUUID()}`,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  } as const;
  return { role: 'assistant', content: null, tool_calls: [made] };
}

/** A script has no tokens, so four characters count as one. */
const tokensIn = (value: object): number => Math.ceil(JSON.stringify(value).length / 4);

export class ScriptedModel {
  /** Changing this is drift: the model answers differently, and nothing in a request or a response says why. */
  depth: 'surface' | 'roots' = 'surface';
  /** The requests that reached it. */
  calls = 0;

  readonly #server = createServer(async (request, response) => {
    try {
      const body = (await json(request)) as { messages: Message[] };
      const message = this.answer(body.messages);
      const usage = { prompt_tokens: tokensIn(body), completion_tokens: tokensIn(message) };
      const choices = [{ index: 0, message, finish_reason: message.tool_calls ? 'tool_calls' : 'stop' }];
      this.calls += 1;
      response.setHeader('content-type', 'application/json');
      response.end(
        JSON.stringify({ id: `scripted-${this.calls}`, object: 'chat.completion', model: 'scripted', choices, usage }),
      );
    } catch {
      response.writeHead(400).end();
    }
  });

  answer(history: Message[]): Message {
    const question = String(history.find(({ role }) => role === 'user')?.content);
    const bed = /BD-\d+/.exec(question)?.[0];
    const results = history.filter(({ role }) => role === 'tool').map(({ content }) => JSON.parse(String(content)));
    const [found, reading, valve] = results;
    if (question.includes('frost')) return reply(`Cover bed ${bed} with fleece tonight, and leave it unwatered.`);
    if (!found) return call('get_bed', { bed });
    if (!reading) return call('read_probe', { probe: found.probe, depth: this.depth });
    if (reading.soil === 'moist') return reply(`The ${found.crop} in bed ${bed} has enough water.`);
    return valve ? reply(`The ${found.crop} in bed ${bed} was dry, so I watered it.`) : call('open_valve', { bed });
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
