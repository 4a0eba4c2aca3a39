// Reads a file of runs or of spans. Each line's shape tells its format.
import { isServedCallId } from '../../runtime/core/messages/call-ids.js';
import { callsIn, joinCalls } from './calls.js';
import { LOG_LIMITS } from './limits.js';
import { pastLimit, readValues } from './lines.js';
import { type LoggedRun, parseRun, turnsOf } from './runs.js';
import type { Skips } from './skips.js';
import { type Span, spansIn } from './spans.js';
import { type LoggedStep, stepsOf } from './steps.js';

/** A served reply bears no mark, so none is trusted in a conversation that has a served call. */
function answeredByModel(steps: LoggedStep[]): LoggedStep[] {
  const calls = steps[0]?.run.messages.flatMap(({ tool_calls }) => tool_calls ?? []) ?? [];
  if (!calls.some(({ id }) => isServedCallId(id ?? ''))) return steps;
  return steps.filter(({ turn }) => turn.calls.length && !turn.calls.some(({ id }) => isServedCallId(id)));
}

/** Gives each run's steps, and notes in `skips` what gave none. Throws a `LogError` if the whole file is refused. */
export async function readLog(file: string, skips: Skips, cwd = ''): Promise<LoggedStep[][]> {
  const logged: LoggedRun[] = [];
  const spans: Span[][] = [];
  let count = 0;
  for (const { line, value, problem } of await readValues(file, cwd)) {
    const inside = spansIn(value, line);
    spans.push(inside);
    if (inside.length) continue;
    const run = problem ?? parseRun(value);
    if (typeof run === 'string') {
      skips.unreadable({ file, line, cause: run });
      continue;
    }
    const turns = turnsOf(run.messages).length;
    if (turns) logged.push({ ...run, line });
    else skips.add('no-answer');
    count += turns;
    if (count > LOG_LIMITS.steps) throw pastLimit(file, 'steps');
  }
  const all = spans.flat();
  if (all.length > LOG_LIMITS.spans) throw pastLimit(file, 'spans');
  const calls = callsIn(file, all, skips);
  count += calls.length;
  if (count > LOG_LIMITS.steps) throw pastLimit(file, 'steps');
  const runs = [...logged.map(stepsOf), ...joinCalls(calls)].map(answeredByModel).filter(({ length }) => length);
  skips.add('served', count - runs.flat().length);
  return runs;
}
