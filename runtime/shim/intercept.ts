// One call to `shim.fetch`. Whatever goes wrong in here, the request reaches the model as it came.
import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { decide, live, type Means, serves } from '../core/guard/decide.js';
import { traceOf } from '../core/guard/trace.js';
import { servedCallId } from '../core/messages/call-ids.js';
import { type Answer, MODES, type Mode } from '../core/messages/message.js';
import { type Redact, redactRequest } from '../core/messages/redact.js';
import { PROTOCOLS, protocolFor } from '../protocols/index.js';
import type { Protocol, WireRequest } from '../protocols/protocol.js';
import { unrecognisedEndpoint } from '../protocols/unrecognised.js';
import type { OpenStep, Recorder } from './recorder.js';
import { relay, withHeaders } from './relay.js';
import {
  bodyText,
  type CallOptions,
  type FetchArguments,
  type Outgoing,
  outgoing,
  readRequest,
  scopeOf,
} from './request.js';
import { watchStep } from './telemetry.js';

export interface Parts extends Means {
  recorder: Recorder;
  redact: Redact | undefined;
  upstream(...args: FetchArguments): Promise<Response>;
  /** The options in force for a call made now, whose headers set `own`. */
  options(own: CallOptions): CallOptions;
  frozenEmbed: Means['embed'];
  /** Makes the home, unless the mode is `frozen`. */
  salt(mode?: Mode): string;
  /** Called before each step that is decided. */
  wake(mode: Mode): void;
  warn(problem: string): void;
}

/** Only a declined step's detail is sent. Others may quote users' text. */
function headersFor({ decision: { outcome, reason, detail } }: OpenStep): Record<string, string> {
  const declined = reason === 'declined' && detail ? { 'x-wellworn-detail': detail } : undefined;
  return { 'x-wellworn': outcome, 'x-wellworn-reason': reason ?? 'promoted', ...declined };
}

function serve(
  protocol: Protocol,
  wire: WireRequest,
  step: OpenStep,
): { response: Response; answer: Answer } | undefined {
  const { trace } = step;
  const { outcome, prediction, version } = step.decision;
  if (outcome !== 'served' || !prediction || !version || !trace) return undefined;
  const calls = prediction.turn.calls.map((call) => ({ ...call, id: servedCallId(trace.asked.history) }));
  const turn = { ...prediction.turn, calls };
  const { id, type, body } = protocol.serve(wire, turn, step.id, version.snapshot || trace.request.model);
  const response = new Response(body, { headers: { 'content-type': type, ...headersFor(step) } });
  Object.defineProperty(response, 'url', { value: wire.url.href });
  return { response, answer: { id, turn, snapshot: version.snapshot } };
}

/** Whether the request can go to the model before it is read, since nothing in it could get it served or edited. */
function surelyLive(protocol: Protocol, call: Outgoing, { caller }: OpenStep, mode: Mode, parts: Parts): boolean {
  parts.wake(mode);
  caller.scope ||= scopeOf(call, parts.salt(mode));
  if (mode === 'frozen' || protocol.forwarded || typeof call.forward[1]?.body !== 'string') return false;
  return mode === 'shadow' || !parts.library.versionsIn(caller.scope).some(serves);
}

/** Fills in the step's decision, and gives the response if that is to serve it. */
async function consider(
  protocol: Protocol,
  call: Outgoing,
  step: OpenStep,
  mode: Mode,
  parts: Parts,
): Promise<ReturnType<typeof serve>> {
  step.caller.scope ||= scopeOf(call, parts.salt(mode));
  const read = await readRequest(protocol, call).catch((error: Error) => error);
  if (read instanceof Error) {
    step.decision = live({ reason: 'unreadable', detail: read.message });
    return undefined;
  }
  const { wire, request } = read;
  step.trace = traceOf(step.caller, call.url.hostname, parts.redact ? redactRequest(request, parts.redact) : request);
  step.decision = await decide(
    step.trace,
    request,
    mode,
    mode === 'frozen' ? { ...parts, embed: parts.frozenEmbed } : parts,
  );
  const { reason, detail } = step.decision;
  if (reason === 'bad-config') parts.warn(`every step goes to the model: ${detail}`);
  if (reason === 'bad-chain' && mode === 'frozen')
    parts.warn(`a chain is not served: ${detail}; run \`wellworn lint\``);
  return serve(protocol, wire, step);
}

/** Notes it if another request looks like a model call, or names a stored response. It holds that request up in nothing. */
async function noteOther(call: Outgoing, parts: Parts): Promise<void> {
  const { mode, scope } = parts.options(call.options);
  if (mode === 'off' || mode === 'frozen') return;
  const endpoint = unrecognisedEndpoint(call);
  if (endpoint) parts.recorder.unrecognised(endpoint);
  const named = await Promise.all(
    PROTOCOLS.map((protocol) => protocol.named?.(call.url, () => bodyText(call.forward))),
  );
  const ids = named.filter((id) => id !== undefined);
  if (ids.length) parts.recorder.stateful(scope || scopeOf(call, parts.salt()), ids);
}

export async function intercept(args: FetchArguments, parts: Parts): Promise<Response> {
  let call: Outgoing;
  try {
    call = outgoing(...args);
  } catch {
    return parts.upstream(...args);
  }
  const protocol = protocolFor(call.method, call.url, call.headers);
  if (!protocol) noteOther(call, parts).catch(() => {});
  if (!protocol || call.signal?.aborted) return parts.upstream(...call.forward);

  const { mode = 'auto', run, agent, scope = '' } = parts.options(call.options);
  const id = randomUUID().replaceAll('-', '').slice(-24);
  const decision = live({ reason: mode === 'off' ? 'off' : 'bad-config' });
  const step: OpenStep = { id, startedAt: performance.now(), caller: { run, agent, scope }, decision };
  if (mode === 'off' || !MODES.includes(mode)) {
    if (mode !== 'off') parts.warn(`the mode must be one of ${MODES.join(', ')}; taking it as off`);
    return withHeaders(await parts.upstream(...call.forward), headersFor(step));
  }

  const safely = <T>(what: string, work: () => T): T | undefined => {
    try {
      return work();
    } catch (error) {
      parts.warn(`${what}: ${(error as Error)?.message}`);
      return undefined;
    }
  };
  const watched = safely('steps are not traced', () => watchStep(step, call.url.hostname));
  const finish = (answer: Answer, failure?: string): void => {
    if (mode !== 'frozen') safely('a step was not recorded', () => parts.recorder.finish(step, answer));
    safely('steps are not traced', () => watched?.end(answer, failure));
  };
  const send = (): Promise<Response> =>
    watched ? watched.within(() => parts.upstream(...call.forward)) : parts.upstream(...call.forward);

  const early = safely('a step went to the model after an error', () => surelyLive(protocol, call, step, mode, parts));
  const sent = early ? send() : undefined;
  sent?.catch(() => {});
  if (sent) await nextTurn();
  const served = await consider(protocol, call, step, sent ? 'shadow' : mode, parts).catch((error: Error) => {
    step.decision = live({ reason: 'internal-error', detail: error?.name });
    parts.warn(`a step went to the model after an error: ${error?.message}`);
    return undefined;
  });
  if (served) {
    if (call.signal?.aborted) safely('steps are not traced', () => watched?.end({}, 'AbortError'));
    call.signal?.throwIfAborted();
    finish(served.answer);
    return served.response;
  }
  // While the model is at work, this costs the agent nothing.
  if (mode !== 'frozen') void nextTurn().then(() => safely('a step was not recorded', () => step.trace?.asked));
  const response = await (sent ?? send()).catch((error: Error) => {
    finish({}, error?.name ?? 'Error');
    throw error;
  });
  const failure = response.ok ? undefined : String(response.status);
  return relay(protocol, response, headersFor(step), (answer) => finish(answer, failure));
}
