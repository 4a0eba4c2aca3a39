// Works out what a request is: its signature, its task and run, and the records that hold its content. Most of a request
// was in the one before it, so what was worked out for its parts is remembered.

import type { Asked, Content } from '../../shim/records.js';
import { justFailed } from '../chain/condition.js';
import { canonical, digest, isObject, type Json, type JsonObject, same } from '../json.js';
import { Recent } from '../memo.js';
import { promptInput, Scene } from '../messages/context.js';
import { anchorOf, type Message, type StepRequest } from '../messages/message.js';
import { SETTINGS } from '../settings.js';
import { type Clocked, findClock } from '../text/clock.js';

/** Whose request it is. */
export interface Caller {
  scope: string;
  agent?: string;
  run?: string;
}

/** What a version fixes, besides its prompt and its snapshot. */
export type Setup = Pick<StepRequest, 'model' | 'tools' | 'settings'> & { host: string };

type Text = Extract<Content, { type: 'text' }>;
type Link = Extract<Content, { type: 'message' }>;

const setups = new Recent<{ given: Setup; record: Text }>(SETTINGS.rememberedCharacters);
const prompts = new Recent<{ record: Text; clocked: Clocked; fixed: string }>(SETTINGS.rememberedCharacters);
const links = new Recent<Link>(SETTINGS.rememberedCharacters);
/** What an entry weighs beyond its text. */
const ENTRY = 200;
const KEY_LENGTH = 48;

export function hashAfter(parent: string, message: Message): string {
  const rest =
    message.role === 'assistant'
      ? canonical(message.calls)
      : message.role === 'result'
        ? JSON.stringify(message.id)
        : '';
  return digest(`${parent} ${message.role} ${rest}\n${message.text}`);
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

const textRecord = (text: string): Text => ({ type: 'text', hash: digest(text), text });

/** The key is short and may be shared, so what it finds is compared. */
function setupOf(host: string, { model, tools, settings }: StepRequest): Text {
  const given: Setup = { host, model, tools, settings };
  const key = `${host} ${model} ${tools.map(({ name }) => name)} ${Object.keys(settings)}`;
  const known = setups.get(key);
  if (known && same(known.given, given)) return known.record;
  const sorted = tools.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const record = textRecord(canonical({ ...given, settings: withoutSecrets(settings), tools: sorted }));
  return setups.set(key, { given, record }, ENTRY + record.text.length).record;
}

function readPrompt(text: string) {
  const clocked = findClock(text);
  return { record: textRecord(text), clocked, fixed: digest(clocked.text) };
}

/** A message that was seen before is given as the same object, so that what chains have read in it is at hand too. */
function linkAfter(parent: string, message: Message): Link {
  const { text } = message;
  const made = (): Link => ({ type: 'message', hash: hashAfter(parent, message), parent, message });
  const rest = message.role === 'assistant' && message.calls.length ? JSON.stringify(message.calls) : '';
  const key = parent + (rest ? rest.slice(0, KEY_LENGTH) : text.slice(-KEY_LENGTH));
  const known = links.obtain(key, made, ENTRY + text.length + rest.length);
  return known.parent === parent && same(known.message, message) ? known : made();
}

function historyOf(messages: Message[]): Link[] {
  const history: Link[] = [];
  for (const message of messages) history.push(linkAfter(history.at(-1)?.hash ?? '', message));
  return history;
}

/** The history is hashed only when that is first needed, which for most live steps is while the model is at work. */
export class Trace {
  readonly caller: Caller;
  readonly request: StepRequest;
  readonly anchor: string;
  signature: string;
  readonly #setup: Text;
  #prompt: ReturnType<typeof readPrompt> | undefined;
  #history: Link[] | undefined;
  #hashes: string[] | undefined;
  #asked: Asked | undefined;

  constructor(caller: Caller, host: string, request: StepRequest) {
    this.caller = caller;
    this.request = request;
    this.anchor = anchorOf(request.messages);
    this.#setup = setupOf(host, request);
    this.signature = digest(JSON.stringify([caller.scope, caller.agent, this.#setup.hash]));
  }

  get #readPrompt(): ReturnType<typeof readPrompt> {
    const { prompt } = this.request;
    this.#prompt ??= prompts.obtain(prompt, () => readPrompt(prompt), ENTRY + prompt.length);
    return this.#prompt;
  }

  get prompt(): Clocked {
    return this.#readPrompt.clocked;
  }

  get history(): Link[] {
    this.#history ??= historyOf(this.request.messages);
    return this.#history;
  }

  /** The hash of the history up to and including each message. */
  get hashes(): string[] {
    this.#hashes ??= this.history.map(({ hash }) => hash);
    return this.#hashes;
  }

  get texts(): Text[] {
    return [this.#setup, this.#readPrompt.record];
  }

  get content(): Content[] {
    return [...this.texts, ...this.history];
  }

  get asked(): Asked {
    if (this.#asked) return this.#asked;
    const { hashes, signature, anchor } = this;
    const messages = this.history.map(({ message }) => message);
    const lastTurn = messages.findLastIndex(({ role }) => role === 'assistant');
    const scene = new Scene(promptInput([], { text: '' }), messages.slice(Math.max(0, lastTurn)));
    const call = scene.latest[0]?.call.id;
    const firstSaid = messages.findIndex(({ role }) => role === 'user');
    const opening = messages.findIndex(({ role }, index) => index > firstSaid && role === 'assistant');
    this.#asked = {
      signature,
      setup: this.#setup.hash,
      prompt: this.#readPrompt.record.hash,
      history: hashes.at(-1) ?? '',
      anchor,
      task: digest(this.#readPrompt.fixed + (hashes[(opening < 0 ? messages.length : opening) - 1] ?? '')),
      previous: call ? { call, failed: justFailed(scene) } : undefined,
    };
    return this.#asked;
  }
}

export function traceOf(caller: Caller, host: string, request: StepRequest): Trace {
  return new Trace(caller, host, request);
}

/** A run that the host did not name is known by its history up to its first assistant turn. */
export function runOf({ caller, request, hashes, asked }: Trace, answer: Message | undefined): string {
  const first = request.messages.findIndex(({ role }) => role === 'assistant');
  return caller.run ?? digest(asked.task + (hashes[first] ?? (answer ? hashAfter(asked.history, answer) : '')));
}
