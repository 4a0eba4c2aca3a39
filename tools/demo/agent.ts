// The demo's agent, which looks after the beds of a greenhouse. It is a plain tool loop that knows nothing of Wellworn.
import type OpenAI from 'openai';

export type Message = OpenAI.ChatCompletionMessageParam;

/** One model call. */
export interface Exchange {
  history: Message[];
  turn: OpenAI.ChatCompletionMessage;
  headers: Headers;
}

const PROMPT =
  'You look after a greenhouse. Read the probe of the bed you are asked about, and water the bed if it is dry.';
const CROPS = ['basil', 'fennel', 'sorrel'];
const MOST_STEPS = 8;

const numberOf = (id: string | undefined): number => Number(id?.replace(/\D/g, ''));

const TOOLS: Record<string, { description: string; takes: string[]; run(args: Record<string, string>): object }> = {
  get_bed: {
    description: 'What grows in a bed, and which probe is in it',
    takes: ['bed'],
    run: ({ bed }) => ({ crop: CROPS[numberOf(bed) % CROPS.length], probe: `PR-${10_000 + numberOf(bed) * 7}` }),
  },
  read_probe: {
    description: 'The state of the soil, at the depth "surface" or "roots"',
    takes: ['probe', 'depth'],
    run: ({ probe }) => ({ soil: numberOf(probe) % 2 ? 'dry' : 'moist' }),
  },
  open_valve: {
    description: 'Waters a bed',
    takes: ['bed'],
    run: () => ({ valve: 'open' }),
  },
};

const tools = Object.entries(TOOLS).map(([name, { description, takes }]): OpenAI.ChatCompletionTool => {
  const properties = Object.fromEntries(takes.map((argument) => [argument, { type: 'string' }]));
  return {
    type: 'function',
    function: { name, description, parameters: { type: 'object', properties, required: takes } },
  };
});

export function callsOf(message: Message): OpenAI.ChatCompletionMessageFunctionToolCall[] {
  return message.role === 'assistant' ? (message.tool_calls ?? []).filter((call) => call.type === 'function') : [];
}

export async function runAgent(client: OpenAI, question: string): Promise<Exchange[]> {
  const messages: Message[] = [
    { role: 'system', content: PROMPT },
    { role: 'user', content: question },
  ];
  const exchanges: Exchange[] = [];
  while (exchanges.length < MOST_STEPS) {
    const { data, response } = await client.chat.completions
      .create({ model: 'scripted', messages, tools })
      .withResponse();
    const turn = data.choices[0]?.message;
    if (!turn) break;
    exchanges.push({ history: [...messages], turn, headers: response.headers });
    messages.push(turn);
    if (!callsOf(turn).length) return exchanges;
    for (const { id, function: call } of callsOf(turn)) {
      const result = TOOLS[call.name]?.run(JSON.parse(call.arguments));
      messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(result) });
    }
  }
  throw new Error(`The agent gave no reply to "${question}".`);
}
