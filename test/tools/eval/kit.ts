// Made-up runs of an agent at a library's desk.
import { CHAT_RUNS } from '../../../tools/logs/chat-runs.js';
import { type LoggedStep, stepsOf } from '../../../tools/logs/steps.js';

interface ChatMessage {
  role: string;
  content?: string | null;
  tool_call_id?: string;
  tool_calls?: { id: string; type: string; function: { name: string; arguments: string } }[];
}

/** A line of a log, in the format of Chat Completions. */
export interface Run {
  agent?: string;
  model?: string;
  tools?: object[];
  messages: ChatMessage[];
}

export const stepsOfLine = (run: Run, line: number): LoggedStep[] => stepsOf({ ...CHAT_RUNS.read(run), line });

export const reply = (content: string) => ({ role: 'assistant', content }) as const;

export const call = (name: string, args: object, id = 'call_1') => ({
  role: 'assistant' as const,
  content: null,
  tool_calls: [{ id, type: 'function', function: { name, arguments: JSON.stringify(args) } }],
});

/** One question, and one answer. */
export const exchange = (question: string, answer: Run['messages'][number]): Run => ({
  messages: [{ role: 'user', content: question }, answer],
});

/** A read, a write and a reply, about a loan that no other number names. */
export function renewal(number: number): Run {
  const [loan, copy] = [`LN-${1000 + number * 7}`, `CP-${5000 + number * 3}`];
  return {
    messages: [
      { role: 'system', content: 'You renew library loans.' },
      { role: 'user', content: `Please renew loan ${loan}.` },
      call('get_loan', { loan }, `call_a${number}`),
      { role: 'tool', tool_call_id: `call_a${number}`, content: JSON.stringify({ copy }) },
      call('renew_copy', { copy }, `call_b${number}`),
      { role: 'tool', tool_call_id: `call_b${number}`, content: '{"state":"renewed"}' },
      reply(`Loan ${loan} is renewed.`),
    ],
  };
}

export const renewals = (length: number): Run[] => Array.from({ length }, (_, number) => renewal(number));

export const jsonLines = (runs: unknown[]): string => runs.map((run) => `${JSON.stringify(run)}\n`).join('');
