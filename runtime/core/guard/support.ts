// The support guard: is all of the input inside what this step has been right on?
import * as z from 'zod';
import { dot, packedSchema, positions, unpack } from '../inference/packed.js';
import { own } from '../json.js';
import { oppositesOf } from '../languages/english.js';
import type { Scene } from '../messages/context.js';
import type { Turn } from '../messages/message.js';
import { observe } from './observe.js';
import type { Exit, Reason } from './table.js';

export const supportSchema = z.object({
  /** `tolerance` is the share of a channel's features that may be new. At 0, one new feature is an alarm. */
  channels: z.record(z.string(), z.object({ known: z.array(z.string()), tolerance: z.number() })),
  ranges: z.record(z.string(), z.tuple([z.number(), z.number()])),
  /** Tools that had been called before in every case. */
  after: z.array(z.string()),
  /** The message's embedding must be at least this similar to one of the centres. */
  cluster: z.object({ centres: z.array(packedSchema), similarity: z.number() }).optional(),
});
export type Support = z.infer<typeof supportSchema>;

export const MESSAGE_WORDS = 'message: words';

const REASON_BY_CHANNEL: [RegExp, Reason][] = [
  [/^error$/, 'tool-error'],
  [/^repeat$/, 'repeated-call'],
  [/^(earlier )?fields$/, 'new-field'],
  [/^(message|earlier messages):/, 'new-words'],
  [/^prompt /, 'new-context'],
  [/^path$/, 'new-path'],
];

/** The reason of a channel, and its rank: where several object, the most telling one is named. */
function reasonOf(channel: string): [number, Reason] {
  const rank = REASON_BY_CHANNEL.findIndex(([pattern]) => pattern.test(channel));
  return rank < 0 ? [REASON_BY_CHANNEL.length, 'new-value'] : [rank, REASON_BY_CHANNEL[rank]?.[1] ?? 'new-value'];
}

export function similarityTo(centres: Float32Array[], vector: Float32Array): number {
  return Math.max(...centres.map((centre) => dot(centre, 0, vector)));
}

/** Why the step may not be served, or else the share of the message's words that are new to it. */
export function checkSupport(support: Support, scene: Scene, turn: Turn): Exit | { novelty: number } {
  const seen = observe(scene, turn);
  const objections: [number, Exit][] = [];
  let novelty = 0;
  for (const [channel, features] of seen.features) {
    const { known, tolerance } = own(support.channels, channel) ?? {};
    if (!known || tolerance === undefined) continue;
    const fresh = [...features].filter((feature) => !positions(known).has(feature));
    if (!fresh.length) continue;
    if (channel === MESSAGE_WORDS) novelty = fresh.length / features.size;
    const opposed = (word: string): boolean => oppositesOf(word).some((other) => positions(known).has(other));
    if (fresh.length / features.size > tolerance || (channel === MESSAGE_WORDS && fresh.some(opposed))) {
      const [rank, reason] = reasonOf(channel);
      objections.push([rank, { reason, detail: `${channel}: ${fresh.slice(0, 4).join(', ')}`.slice(0, 200) }]);
    }
  }
  const [objection] = objections.sort(([a], [b]) => a - b);
  if (objection) return objection[1];

  const skipped = support.after.find((tool) => !scene.tools.includes(tool));
  if (skipped) return { reason: 'new-path', detail: `${skipped} was not called` };
  for (const [name, numbers] of seen.numbers) {
    const [low, high] = own(support.ranges, name) ?? [-Infinity, Infinity];
    const outside = numbers.find((number) => number < low || number > high);
    if (outside !== undefined)
      return { reason: 'out-of-range', detail: `${name}: ${outside} is not in ${low}…${high}` };
  }
  if (support.cluster) {
    const vector = scene.embedding();
    const similarity = vector ? similarityTo(support.cluster.centres.map(unpack), vector) : -1;
    if (!(similarity >= support.cluster.similarity)) {
      return { reason: 'far-from-cluster', detail: `similarity ${similarity.toFixed(2)}` };
    }
  }
  return { novelty };
}
