// A rule's support: the inputs that it has been right on, described channel by channel.
import * as z from 'zod';
import { dot, packedSchema } from '../inference/packed.js';

/** How a text in open wording may be put. See guard/wording.ts. */
const wordingSchema = z.object({
  /** The words that many of the rule's cases have, and the words of its tools' names. */
  keys: z.array(z.string()),
  actions: z.array(z.string()),
  /** The words that all its cases have. */
  required: z.array(z.string()),
  /** The fingerprints of the phrases that it has been right on. */
  known: z.array(z.number()),
  /** How strange a clause may be. */
  limit: z.number(),
});

export type Wording = z.infer<typeof wordingSchema>;

export const supportSchema = z.object({
  /**
   * By the channel's name. `tolerance` is the share of a request's features there that may be new. At 0, one new
   * feature is an alarm. A channel that is not listed is not checked.
   */
  channels: z.record(z.string(), z.object({ known: z.array(z.string()), tolerance: z.number() })),
  ranges: z.record(z.string(), z.tuple([z.number(), z.number()])),
  /** Tools that had been called before in every case. */
  after: z.array(z.string()),
  /** For the user's last message, and for the reply that it answers. */
  wording: z.object({ message: wordingSchema, reply: wordingSchema }).partial().optional(),
  /** The message's embedding must be at least this similar to one of the centres. */
  cluster: z.object({ centres: z.array(packedSchema), similarity: z.number() }).optional(),
});
export type Support = z.infer<typeof supportSchema>;

/** The cosine similarity to the nearest centre. All vectors have length 1. */
export function similarityTo(centres: Float32Array[], vector: Float32Array): number {
  return Math.max(...centres.map((centre) => dot(centre, 0, vector)));
}
