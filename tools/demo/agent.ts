// The demo's agent, which looks after the beds of a greenhouse. It is a plain tool loop that knows nothing of Wellworn.

export interface ToolCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

/** A message of Chat Completions, which is the protocol that the agent speaks. */
export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string | null;
  tool_calls?: ToolCall[];
  tool_call_id?: string;
}

export interface Client {
  baseUrl: string;
  fetch: typeof fetch;
}

/** One model call. */
export interface Exchange {
  history: Message[];
  turn: Message;
  headers: Headers;
}

export const MODEL_NAME = 'scripted';

const PROMPT =
  'You look after a greenhouse. Look up the bed you are asked about and the tank, read the probe, and water the bed if it is dry.';
const MOST_STEPS = 8;

const numberOf = (id: string | undefined): number => Number(id?.replace(/\D/g, ''));

const TOOLS: Record<string, { description: string; takes: string[]; run(args: Record<string, string>): object }> = {
  get_bed: {
    description: 'Finds the probe in a bed',
    takes: ['bed'],
    run: ({ bed }) => ({ probe: `PR-${10_000 + numberOf(bed) * 7}` }),
  },
  get_tank: {
    description: 'Checks whether the water tank is full',
    takes: [],
    run: () => ({ full: true }),
  },
  get_weather: {
    description: 'Gets the weather outside',
    takes: [],
    run: () => ({ sky: 'overcast' }),
  },
  read_probe: {
    description: 'Reads the state of the soil, at the depth "surface" or "roots"',
    takes: ['probe', 'depth'],
    run: ({ probe }) => ({ soil: numberOf(probe) % 2 ? 'dry' : 'moist' }),
  },
  open_valve: {
    description: 'Waters a bed',
    takes: ['bed'],
    run: () => ({ valve: 'open' }),
  },
};

const tools = Object.entries(TOOLS).map(([name, { description, takes }]) => {
  const properties = Object.fromEntries(takes.map((argument) => [argument, { type: 'string' }]));
  return {
    type: 'function',
    function: { name, description, parameters: { type: 'object', properties, required: takes } },
  };
});

export async function runAgent(client: Client, question: string): Promise<Exchange[]> {
  const messages: Message[] = [
    { role: 'system', content: PROMPT },
    { role: 'user', content: question },
  ];
  const exchanges: Exchange[] = [];
  while (exchanges.length < MOST_STEPS) {
    const response = await client.fetch(`${client.baseUrl}/chat/completions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', authorization: 'Bearer none' },
      body: JSON.stringify({ model: MODEL_NAME, messages, tools }),
    });
    if (!response.ok) throw new Error(`The model answered with status ${response.status}.`);
    const turn = ((await response.json()) as { choices: { message: Message }[] }).choices[0]?.message;
    if (!turn) break;
    exchanges.push({ history: [...messages], turn, headers: response.headers });
    messages.push(turn);
    if (!turn.tool_calls?.length) return exchanges;
    for (const { id, function: call } of turn.tool_calls) {
      const result = TOOLS[call.name]?.run(JSON.parse(call.arguments));
      messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(result) });
    }
  }
  throw new Error(`The agent gave no reply to "${question}".`);
}
