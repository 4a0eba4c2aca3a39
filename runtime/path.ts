// `wellworn/path`: runs exported chains over the host's tools. The code that `export --to typescript` writes calls this.

import * as z from 'zod';
import { versionSchema } from './core/chain/catalog.js';
import { programSchema } from './core/chain/chain-file.js';
import { configSchema } from './core/config.js';
import type { Exit } from './core/guard/check.js';
import { frozenEmbedder } from './core/guard/embedding.js';
import { decideFrozen, sourceFor } from './core/guard/frozen.js';
import type { Embed } from './core/guard/guarded-step.js';
import { Trace } from './core/guard/trace.js';
import { jsonSchema } from './core/json.js';
import { memoize } from './core/memo.js';
import type { Terms } from './core/messages/agreement.js';
import { agreementOf } from './core/messages/agreement.js';
import { CallIds } from './core/messages/call-ids.js';
import { turnKey } from './core/messages/identity.js';
import type { Call, Message, Result, Turn } from './core/messages/message.js';
import { toolResult } from './core/messages/message.js';
import { SETTINGS } from './core/settings.js';
import { type ChatMessage, chatMessageOf, readChat } from './protocols/chat.js';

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

const pathFileSchema = z.object({
  format: z.literal(PATH_FORMAT.format),
  version: z.literal(PATH_FORMAT.version, 'these chains were exported by a newer release of Wellworn'),
  agent: versionSchema,
  tools: z.array(z.object({ name: z.string(), description: z.string(), schema: jsonSchema })),
  config: configSchema,
  programs: z.record(z.string(), programSchema),
});
/** The data as an exported file holds it. */
export type PathData = z.input<typeof pathFileSchema>;

const callIds = new CallIds(Math.random);
const checked = memoize((data: object) => pathFileSchema.parse(data));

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

/** Whether a chain's answer covers a turn that has been begun. Where reads count by their effect, some of them will do. */
function wouldMake(answer: Turn, begun: Turn, terms: Terms | undefined): boolean {
  if (turnKey(answer) === turnKey(begun)) return true;
  return terms !== undefined && agreementOf({ turn: begun }, [{ turn: answer, served: false }], terms) === 'agree';
}

async function resultOf(tools: object, { id, name, args }: Call): Promise<Result> {
  try {
    const value = await Reflect.get(tools, name).call(tools, args);
    return toolResult(id, typeof value === 'string' ? value : JSON.stringify(value ?? null));
  } catch (error) {
    return toolResult(id, error instanceof Error ? error.message : String(error), true);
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
  const tryEmbed = frozenEmbedder(embed, SETTINGS);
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
    const trace = new Trace({ scope: version.scope }, '', request);
    const source = sourceFor({ version, programs, config }, trace);
    const {
      outcome,
      prediction,
      test,
      reason = 'no-chain',
      detail,
    } = await decideFrozen(trace, source, tryEmbed, SETTINGS);
    if (outcome !== 'served' || !prediction) return { reason, detail };
    if (begun && !wouldMake(prediction.turn, begun.turn, test?.terms))
      return { reason: 'new-path', detail: 'the history ends in a call that the chain would not make' };
    const turn = callIds.assign(prediction.turn, trace.asked.history);
    const calls = begun?.open ?? turn.calls;
    const missing = calls.find(({ name }) => typeof Reflect.get(tools, name) !== 'function');
    if (missing) return { reason: 'does-not-fit', detail: `${missing.name} is not among the tools` };
    if (!begun) await add(turn);
    for (const call of calls) await add(await resultOf(tools, call));
    return undefined;
  };

  for (;;) {
    const end = await advance();
    if (end && 'reply' in end) return { by: 'chain', ...end, history };
    if (end) return { by: 'fallback', ...end, answer: await fallback([...history], end), history };
  }
}
