// The spool's format: JSON Lines, a header and then records. Texts and messages are named by their hash and written
// once, and a message points to the one before it, so that a step adds only what is new in its history.
import * as z from 'zod';
import { jsonSchema } from '../core/operators/operator.js';

export const SPOOL_HEADER = { format: 'wellworn.spool', version: 1 } as const;

const call = z.object({ id: z.string(), name: z.string(), args: jsonSchema });
export const turnSchema = z.object({ role: z.literal('assistant'), text: z.string(), calls: z.array(call) });
export const messageSchema = z.discriminatedUnion('role', [
  turnSchema,
  z.object({ role: z.literal('user'), text: z.string() }),
  z.object({ role: z.literal('result'), id: z.string(), text: z.string() }),
]);

/** What was asked. A request that could not be read has none of it. */
const asked = z.object({
  /** A hash of the scope, the agent's name and the setup: all of a version that a request shows, but its prompt. */
  signature: z.string(),
  /** The hash of a text: the host, model, tools and settings as JSON. */
  setup: z.string(),
  prompt: z.string(),
  /** The hash of the last message. */
  history: z.string(),
  anchor: z.string(),
  task: z.string(),
  /** The first call of the turn before, and whether that turn's calls failed. */
  previous: z.object({ call: z.string(), failed: z.boolean() }).optional(),
});

const step = z.object({
  type: z.literal('step'),
  id: z.string(),
  at: z.number(),
  run: z.string(),
  scope: z.string(),
  agent: z.string().optional(),
  asked: asked.optional(),
  /** An imported step is from a log. No shim saw it. */
  outcome: z.enum(['served', 'audited', 'live', 'imported']),
  reason: z.string().optional(),
  detail: z.string().optional(),
  /** Whether a promoted chain stepped aside. */
  deopt: z.boolean(),
  /** Where the chain had come to. With a `confidence`, its bindings and support held, and it had an answer. */
  chain: z.string().optional(),
  revision: z.number().optional(),
  step: z.string().optional(),
  confidence: z.number().optional(),
  /** What its step was certified for. */
  kind: z.enum(['read', 'write', 'reply']).optional(),
  budget: z.number().optional(),
  threshold: z.number().optional(),
  agreed: z.boolean().optional(),
  /** How many steps this one stands for, as a case: 1 / rate if audited. 0 if nothing may be learned from it. */
  weight: z.number(),
  turn: turnSchema.optional(),
  responseId: z.string().optional(),
  snapshot: z.string().optional(),
  usage: z
    .object({ input: z.number(), cached: z.number(), written: z.number().optional(), output: z.number() })
    .optional(),
  ms: z.number(),
});

export const recordSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), hash: z.string(), text: z.string() }),
  z.object({ type: z.literal('message'), hash: z.string(), parent: z.string(), message: messageSchema }),
  step,
  z.object({ type: z.literal('bad'), at: z.number(), run: z.string(), scope: z.string().optional() }),
  /** The agents of these steps lean on what the provider stores. Each id is a step's or its response's. */
  z.object({ type: z.literal('stateful'), scope: z.string(), ids: z.array(z.string()) }),
  /** The host and path of what looked like a model call in a protocol that is not read. */
  z.object({ type: z.literal('unrecognised'), at: z.number(), endpoint: z.string() }),
  /** Steps that were lost because the spool was full or could not be written. */
  z.object({ type: z.literal('dropped'), at: z.number(), steps: z.number() }),
]);

export type SpoolRecord = z.infer<typeof recordSchema>;
export type StepRecord = z.infer<typeof step>;
export type Asked = z.infer<typeof asked>;
export type BadRun = Extract<SpoolRecord, { type: 'bad' }>;
export type Content = Extract<SpoolRecord, { hash: string }>;
