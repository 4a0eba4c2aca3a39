// `wellworn/path`: runs exported chains over the host's tools. The code that `export --to typescript` writes calls this.
import * as z from 'zod';
import { versionSchema } from './core/chain/catalog.js';
import { programSchema } from './core/chain/chain.js';
import { configSchema } from './core/config.js';
import { decideFixed } from './core/guard/fixed.js';
import type { Exit } from './core/guard/table.js';
import { memoize } from './core/memo.js';
import { servedCallId } from './core/messages/call-ids.js';
import { type Call, type Message, type Turn, turnKey } from './core/messages/message.js';
import { jsonSchema } from './core/operators/operator.js';
import { type ChatMessage, chatMessageOf, readChat } from './protocols/chat.js';
import { failure } from './protocols/wire.js';
import type { Embed } from './shim/embedding.js';

export type { ChatMessage };

/** Why the chains stepped aside. */
export interface Stop {
  reason: string;
  detail?: string;
}

export interface PathOptions<Answer> {
  /** Takes over when a guard fails. Every call that was made stands in the history, with its result. */
  fallback(history: ChatMessage[], stop: Stop): Answer | Promise<Answer>;
  /** Without it, the steps that need an embedding are left to the fallback. */
  embed?: Embed;
  /** Is given the history whenever it has grown. Keep it, to resume from there. */
  save?(history: ChatMessage[]): unknown;
}

export type PathResult<Answer> =
  | { by: 'chain'; reply: string; history: ChatMessage[] }
  | ({ by: 'fallback'; answer: Answer; history: ChatMessage[] } & Stop);

export const PATH_FORMAT = { format: 'wellworn.path', version: 1 } as const;

const pathSchema = z.object({
  format: z.literal(PATH_FORMAT.format),
  version: z.literal(PATH_FORMAT.version, 'these chains were exported by a newer release of Wellworn'),
  agent: versionSchema,
  tools: z.array(z.object({ name: z.string(), description: z.string(), schema: jsonSchema })),
  config: configSchema,
  programs: z.record(z.string(), programSchema),
});
export type PathData = z.infer<typeof pathSchema>;

const checked = memoize((data: object) => pathSchema.parse(data));

/** The calls of the last turn that have no result yet, and the history before that turn. */
function unfinished(messages: Message[]): { before: Message[]; turn: Turn; open: Call[] } | undefined {
  const index = messages.findLastIndex(({ role }) => role !== 'result');
  const turn = messages[index];
  if (turn?.role !== 'assistant') return undefined;
  const open = [...turn.calls];
  for (const result of messages.slice(index + 1)) {
    const answered = open.findIndex(({ id }) => 'id' in result && id === result.id);
    if (answered >= 0) open.splice(answered, 1);
  }
  return open.length ? { before: messages.slice(0, index), turn, open } : undefined;
}

async function resultOf(tools: object, { name, args }: Call): Promise<string> {
  try {
    const value = await Reflect.get(tools, name).call(tools, args);
    return typeof value === 'string' ? value : JSON.stringify(value ?? null);
  } catch (error) {
    return failure(error instanceof Error ? error.message : String(error));
  }
}

/** A string is the user's first message. A history is taken up where it ends, and is not changed. */
export async function runPath<Answer>(
  chains: object,
  input: string | readonly ChatMessage[],
  tools: object,
  { fallback, embed, save }: PathOptions<Answer>,
): Promise<PathResult<Answer>> {
  const { agent: version, tools: offered, config, programs } = checked(chains);
  const history: ChatMessage[] = typeof input === 'string' ? [{ role: 'user', content: input }] : [...input];
  const add = async (message: Message): Promise<void> => {
    history.push(chatMessageOf(message));
    await save?.([...history]);
  };

  const advance = async (): Promise<Exit | { reply: string } | undefined> => {
    const read = readChat({ messages: history });
    const last = read.messages.at(-1);
    if (last?.role === 'assistant' && !last.calls.length) return { reply: last.text };
    const begun = unfinished(read.messages);
    const prompt = read.prompt || (version.template.length === 1 ? version.template.join('') : '');
    const request = { ...read, prompt, tools: offered, messages: begun?.before ?? read.messages };
    const {
      trace,
      outcome,
      prediction,
      reason = 'no-chain',
      detail,
    } = await decideFixed({ version, programs, config }, request, embed);
    if (outcome !== 'served' || !prediction) return { reason, detail };
    if (begun && turnKey(begun.turn) !== turnKey(prediction.turn))
      return { reason: 'new-path', detail: 'the history ends in a call that the chain would not make' };
    const calls =
      begun?.open ?? prediction.turn.calls.map((call) => ({ ...call, id: servedCallId(trace.asked.history) }));
    const missing = calls.find(({ name }) => typeof Reflect.get(tools, name) !== 'function');
    if (missing) return { reason: 'does-not-fit', detail: `${missing.name} is not among the tools` };
    if (!begun) await add({ ...prediction.turn, calls });
    for (const call of calls) await add({ role: 'result', id: call.id, text: await resultOf(tools, call) });
    return undefined;
  };

  for (;;) {
    const end = await advance();
    if (end && 'reply' in end) return { by: 'chain', ...end, history };
    if (end) return { by: 'fallback', ...end, answer: await fallback([...history], end), history };
  }
}
