// Works out what a request is: its signature, its task and run, and the records that hold its content.
import { justFailed } from './chain/condition.js';
import { promptInput, Scene } from './chain/scene.js';
import type { Asked, Content } from './home/records.js';
import { canonical, digest, isObject, type Json, type JsonObject } from './json.js';
import type { Message, StepRequest } from './step.js';
import { type Clocked, findClock } from './text/clock.js';

/** Whose request it is. */
export interface Caller {
  scope: string;
  agent?: string;
  run?: string;
}

/** What a version fixes, besides its prompt and its snapshot. */
export type Setup = Pick<StepRequest, 'model' | 'tools' | 'settings'> & { host: string };

export interface Trace {
  caller: Caller;
  request: StepRequest;
  prompt: Clocked;
  asked: Asked;
  /** The hash of the history up to and including each message. */
  hashes: string[];
  content: Content[];
}

export function hashAfter(parent: string, message: Message): string {
  return digest(parent + canonical(message));
}

const SECRET = /(key|token|secret|password|authorization|connection_?string)$/i;

/** Gateways take credentials in the body. A hash keeps versions apart as well, and may be written down. */
export function withoutSecrets(settings: JsonObject): JsonObject {
  const hidden = (value: Json, name: string): Json => {
    if (typeof value === 'string') return SECRET.test(name) ? digest(value) : value;
    if (Array.isArray(value)) return value.map((item) => hidden(item, name));
    return isObject(value) ? withoutSecrets(value) : value;
  };
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, hidden(value, name)]));
}

export function traceOf(caller: Caller, host: string, request: StepRequest): Trace {
  const { model, tools, messages } = request;
  const settings = withoutSecrets(request.settings);
  const setup: Setup = { host, model, settings, tools: tools.toSorted((a, b) => (a.name < b.name ? -1 : 1)) };
  const content: Content[] = [canonical(setup), request.prompt].map((text) => ({
    type: 'text',
    hash: digest(text),
    text,
  }));
  const [setupHash = '', promptHash = ''] = content.map(({ hash }) => hash);
  const hashes: string[] = [];
  for (const message of messages) {
    const parent = hashes.at(-1) ?? '';
    const hash = hashAfter(parent, message);
    hashes.push(hash);
    content.push({ type: 'message', hash, parent, message });
  }
  const prompt = findClock(request.prompt);
  const scene = new Scene(promptInput([], prompt), messages);
  const call = scene.latest[0]?.call.id;
  const firstSaid = messages.findIndex(({ role }) => role === 'user');
  const opening = messages.findIndex(({ role }, index) => index > firstSaid && role === 'assistant');
  const asked: Asked = {
    signature: digest(canonical([caller.scope, caller.agent, setupHash])),
    setup: setupHash,
    prompt: promptHash,
    history: hashes.at(-1) ?? '',
    anchor: scene.anchor,
    task: digest(prompt.text + (hashes[(opening < 0 ? messages.length : opening) - 1] ?? '')),
    previous: call ? { call, failed: justFailed(scene) } : undefined,
  };
  return { caller, request, prompt, asked, hashes, content };
}

/** A run that the host did not name is known by its history up to its first assistant turn. */
export function runOf({ caller, request, hashes, asked }: Trace, answer: Message | undefined): string {
  const first = request.messages.findIndex(({ role }) => role === 'assistant');
  return caller.run ?? digest(asked.task + (hashes[first] ?? (answer ? hashAfter(asked.history, answer) : '')));
}
