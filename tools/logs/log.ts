// Reads a file of runs or of spans. Each line's shape tells its format.
import type { Json, JsonObject } from '../../runtime/core/json.js';
import { isObject } from '../../runtime/core/json.js';
import { isServedCallId } from '../../runtime/core/messages/call-ids.js';
import { callsIn, joinCalls } from './calls.js';
import { RUN_FORMATS } from './formats.js';
import { LOG_LIMITS } from './limits.js';
import { pastLimit, readValues } from './lines.js';
import type { LoggedRun, Run } from './run.js';
import { checkRun, turnsOf } from './run.js';
import type { Skips } from './skips.js';
import { type Span, spansIn } from './spans.js';
import { type LoggedStep, stepsOf } from './steps.js';

/** A served reply bears no mark, so none is trusted in a conversation that has a served call. */
function answeredByModel(steps: LoggedStep[]): LoggedStep[] {
  const calls = turnsOf(steps[0]?.run.messages ?? []).flatMap((turn) => turn.calls);
  if (!calls.some(({ id }) => isServedCallId(id))) return steps;
  return steps.filter(({ turn }) => turn.calls.length && !turn.calls.some(({ id }) => isServedCallId(id)));
}

/** Gives the run that a value holds, or else what is wrong with it. */
function runIn(value: Json | undefined): Run | string {
  if (Array.isArray(value)) return 'a JSON list, not one run';
  const format = RUN_FORMATS.find(({ recognises }) => isObject(value) && recognises(value));
  if (!format) return `not ${RUN_FORMATS.map(({ shape }) => shape).join(' or ')}, and not a span`;
  try {
    const run = format.read(value as JsonObject);
    checkRun(run);
    return run;
  } catch (error) {
    return (error as Error).message;
  }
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
    const run = problem ?? runIn(value);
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
