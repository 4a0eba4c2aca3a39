// A scripted model at a parcel desk. It makes its reads in any order, now and then looks up what it does not need, and
// words each reply anew.
import type OpenAI from 'openai';
import type { Rig } from './kit.js';
import { MODEL_URL } from './model.js';
import { type Call, call, type Dice, type History, say, tool } from './script.js';

export const SYSTEM_PROMPT = 'You tell people where their parcels are.';
export const TOOLS = [
  tool('get_parcel', { parcel: 'string' }),
  tool('get_scans', { parcel: 'string' }),
  tool('get_holidays', {}),
];

export const WARNING = 'The box was damaged on the way, so check the contents before you sign for anything.';

export interface Parcel {
  id: string;
  arrived: boolean;
  damaged: boolean;
  user: string;
  /** In the order in which the model would make them. */
  reads: Call[];
  reply: string;
}

export function parcel({ int, pick, next }: Dice, given: Partial<Pick<Parcel, 'arrived' | 'damaged'>> = {}): Parcel {
  const id = `PX-${int(10_000, 99_999)}`;
  const { arrived = next() < 0.67, damaged = arrived && next() < 0.5 } = given;
  const needed = [
    call('get_parcel', { parcel: id }, JSON.stringify({ id, damaged })),
    call('get_scans', { parcel: id }, JSON.stringify({ delivered: arrived })),
  ];
  const strays = next() < 0.05 ? [call('get_holidays', {}, '{"open":true}')] : [];
  const state = arrived ? 'has arrived' : 'has not arrived';
  const reply = [
    pick(['', 'Thanks for waiting. ']),
    pick([`Your parcel ${id} ${state}.`, `Parcel ${id} ${state}.`, `The parcel ${id} ${state}.`]),
    damaged ? ` ${WARNING}` : '',
  ].join('');
  const reads = [...(next() < 0.5 ? needed : needed.toReversed()), ...strays];
  return { id, arrived, damaged, user: `Where is parcel ${id}?`, reads, reply };
}

export interface Answered {
  /** The response's. */
  id: string;
  how: string;
  reason: string | null;
  tools: string[];
  text: string;
}

/** Runs the agent to its reply. The model makes the reads that the run still lacks, one in each turn. */
export async function runParcel(rig: Rig, { user, reads, reply }: Parcel, body: object = {}): Promise<Answered[]> {
  const messages: History = [
    { role: 'system', content: SYSTEM_PROMPT },
    { role: 'user', content: user },
  ];
  const answers: Answered[] = [];
  for (;;) {
    const made = answers.flatMap(({ tools }) => tools);
    rig.model.move = reads.find((read) => !made.includes(read.tool)) ?? say(reply);
    const response = await rig.shim.fetch(`${MODEL_URL}/chat/completions`, {
      method: 'POST',
      headers: { authorization: 'Bearer sk-scripted', 'content-type': 'application/json' },
      body: JSON.stringify({ model: 'scripted', messages, tools: TOOLS, ...body }),
    });
    const completion = (await response.json()) as OpenAI.ChatCompletion;
    const { message } = completion.choices[0] as OpenAI.ChatCompletion.Choice;
    const calls = (message.tool_calls ?? []) as OpenAI.ChatCompletionMessageFunctionToolCall[];
    answers.push({
      id: completion.id,
      how: String(response.headers.get('x-wellworn')),
      reason: response.headers.get('x-wellworn-reason'),
      tools: calls.map((asked) => asked.function.name),
      text: message.content ?? '',
    });
    if (!calls.length) return answers;
    messages.push(message);
    for (const { id, function: asked } of calls) {
      const read = reads.find((known) => known.tool === asked.name && JSON.stringify(known.args) === asked.arguments);
      if (!read) throw new Error(`the model would not have called ${asked.name} with ${asked.arguments}`);
      messages.push({ role: 'tool', tool_call_id: id, content: read.result });
    }
  }
}

/** The run as a line of a log, in which the model takes every step. */
export function logged({ id, user, reads, reply }: Parcel): object {
  const exchanges = reads.flatMap(({ tool: name, args, result }) => [
    {
      role: 'assistant',
      tool_calls: [{ id: `${name}-${id}`, type: 'function', function: { name, arguments: JSON.stringify(args) } }],
    },
    { role: 'tool', tool_call_id: `${name}-${id}`, content: result },
  ]);
  const opening = [
    { role: 'system', content: SYSTEM_PROMPT },
    { role: 'user', content: user },
  ];
  return { tools: TOOLS, messages: [...opening, ...exchanges, { role: 'assistant', content: reply }] };
}
