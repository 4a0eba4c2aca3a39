// The steps of a logged run, as the runtime would read them.

import { digest } from '../../runtime/core/digest.js';
import { canonical } from '../../runtime/core/json.js';
import { anchorOf } from '../../runtime/core/messages/anchor.js';
import { turnKey } from '../../runtime/core/messages/identity.js';
import type { Message, Turn } from '../../runtime/core/messages/message.js';
import type { StepRequest } from '../../runtime/core/messages/request.js';
import { readChat } from '../../runtime/protocols/chat.js';
import type { LoggedMessage, LoggedRun } from './runs.js';

export interface LoggedStep {
  run: LoggedRun;
  /** The place of its turn among the run's messages. */
  index: number;
  turn: Turn;
  /** `TRACE/SPAN`, if a span recorded it. */
  span?: string;
  /** The point of the run, as in `wellworn chains`. */
  at: string;
  /** Equal for steps with the same agent, model, tools and history, call ids aside. */
  request: string;
  /** Equal for turns that do the same. */
  answer: string;
}

const neutral = (message: LoggedMessage): Message[] => readChat({ messages: [message] }).messages;

/** The request that the turn at this index answers. */
export function requestOf({ model, tools, messages }: LoggedRun, index: number): StepRequest {
  return { ...readChat({ tools, messages: messages.slice(0, index) }), model: model ?? 'unnamed' };
}

export function turnOf(message: LoggedMessage): Turn {
  return neutral(message)[0] as Turn;
}

export function stepsOf(run: LoggedRun): LoggedStep[] {
  const steps: LoggedStep[] = [];
  const history: Message[] = [];
  let request = digest(canonical([run.agent, run.model, run.tools ?? []]));
  for (const [index, message] of run.messages.entries()) {
    const [said] = neutral(message);
    const content = digest(said?.role === 'assistant' ? turnKey(said) : canonical(message.content));
    if (said?.role === 'assistant')
      steps.push({ run, index, turn: said, at: anchorOf(history), request, answer: content });
    if (said) history.push(said);
    request = digest(request + message.role + content);
  }
  return steps;
}

/** The runs that hold an earlier one whole and go on from there, as in a log with a line for each model call. */
export function countContinuations(runs: LoggedStep[][]): number {
  const ends = new Set<string>();
  let found = 0;
  for (const steps of runs) {
    const keys = steps.map(({ request, answer }) => request + answer);
    const end = keys.pop() as string;
    if (keys.some((key) => ends.has(key))) found += 1;
    ends.add(end);
  }
  return found;
}
