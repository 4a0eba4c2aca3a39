// What the demo's model decides, and the many ways in which it may act on that. Like a real model, it makes its look-ups
// in any order or at once, now and then looks up what it does not need, talks beside its calls, and words each reply anew.
import { randomUUID } from 'node:crypto';
import { canonical } from '../../runtime/core/json.js';
import type { Message, ToolCall } from './agent.js';

export type Depth = 'surface' | 'roots';

interface Call {
  name: string;
  args: Record<string, string>;
}

/** The calls that are due, in no particular order, or else the wordings of the reply. */
interface Decision {
  calls: Call[];
  wordings: string[];
}

const AT_ONCE = 0.3;
const NEEDLESS_LOOK_UP = 0.04;
const NEEDLESS: Call = { name: 'get_weather', args: {} };
const ASIDES = [null, null, 'Let me check.', 'One moment.'];
const OPENERS = ['', 'Thanks for asking. '];

const calling = (...calls: Call[]): Decision => ({ calls, wordings: [] });

function replying(...sentences: string[]): Decision {
  return { calls: [], wordings: OPENERS.flatMap((opener) => sentences.map((sentence) => opener + sentence)) };
}

function resultsByTool(history: Message[]): Map<string, Record<string, string>> {
  const calls = history.flatMap(({ tool_calls = [] }) => tool_calls);
  const resultOf = ({ id }: ToolCall): string =>
    history.find(({ tool_call_id }) => tool_call_id === id)?.content ?? '{}';
  return new Map(calls.map((call) => [call.function.name, JSON.parse(resultOf(call))]));
}

function decide(history: Message[], depth: Depth): Decision {
  const question = String(history.find(({ role }) => role === 'user')?.content);
  const bed = /BD-\d+/.exec(question)?.[0] ?? '';
  if (question.includes('frost')) return replying(`Cover bed ${bed} with fleece tonight, and leave it unwatered.`);

  const results = resultsByTool(history);
  const lookUps: Call[] = [
    { name: 'get_bed', args: { bed } },
    { name: 'get_tank', args: {} },
  ];
  const missing = lookUps.filter(({ name }) => !results.has(name));
  if (missing.length) return calling(...missing);
  const { probe = '' } = results.get('get_bed') ?? {};
  const soil = results.get('read_probe')?.soil;
  if (!soil) return calling({ name: 'read_probe', args: { probe, depth } });
  if (soil === 'dry' && !results.has('open_valve')) return calling({ name: 'open_valve', args: { bed } });

  const subjects = [`Bed ${bed}`, `The bed ${bed}`, `Your bed ${bed}`];
  const state = soil === 'dry' ? 'was dry, so I watered it' : 'has enough water';
  return replying(...subjects.map((subject) => `${subject} ${state}.`));
}

export function answer(history: Message[], depth: Depth, random: () => number): Message {
  const pick = <T>(choices: T[]): T => choices[Math.floor(random() * choices.length)] as T;
  const { calls, wordings } = decide(history, depth);
  if (!calls.length) return { role: 'assistant', content: pick(wordings) };

  const isOpening = history.at(-1)?.role === 'user';
  const due = random() < AT_ONCE ? calls : [pick(calls)];
  const made = isOpening && random() < NEEDLESS_LOOK_UP ? [...due, NEEDLESS] : due;
  return {
    role: 'assistant',
    content: pick(ASIDES),
    tool_calls: made.map(({ name, args }) => ({
      id: `call_${randomUUID()}`,
      type: 'function',
      function: { name, arguments: JSON.stringify(args) },
    })),
  };
}

/** Whether the model might have taken this turn. Only a script can be asked that for free. */
export function mightAnswer(history: Message[], depth: Depth, { content, tool_calls = [] }: Message): boolean {
  const { calls, wordings } = decide(history, depth);
  if (!tool_calls.length) return wordings.includes(content ?? '');
  // The order of reads says nothing, so the probe may be read as soon as the bed has named it.
  const results = resultsByTool(history);
  const probe = results.has('read_probe') ? undefined : results.get('get_bed')?.probe;
  const later: Call[] = probe && calls.length ? [{ name: 'read_probe', args: { probe, depth } }] : [];
  const due = [...calls, ...later].map(({ name, args }) => name + canonical(args));
  return tool_calls.every(({ function: call }) => due.includes(call.name + canonical(JSON.parse(call.arguments))));
}
