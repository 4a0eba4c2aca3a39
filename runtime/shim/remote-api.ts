// What a shim and a daemon on another host say to each other. Each request is a POST of JSON to `/v1/NAME`, apart from
// `steps`, whose body is a file of the spool. The daemon's end is in daemon/http/.

import * as z from 'zod';

export const API_PATH = '/v1/';

const count = z.int().min(0);
const rule = z.string().max(500);
const rules = z.array(rule).max(10_000);
const chainFile = z.string().regex(/^\w+\.\d+\.json$/);

const countsSchema = z.object({ served: count, cleared: count });
/** The tallies of the rules that were asked about, in their order. */
const tallies = z.array(countsSchema);

export const API = {
  /** What may be served now. `published` is left out if the shim's `stamp` is still right. */
  view: {
    request: z.object({ stamp: z.string(), rules, files: z.array(chainFile) }),
    answer: z.object({
      panicked: z.boolean(),
      /** A length of time, so that the two hosts' clocks need not agree. */
      leaseLeftMs: z.number(),
      tallies,
      published: z
        .object({
          stamp: z.string(),
          salt: z.string(),
          config: z.unknown().optional(),
          configProblem: z.string().optional(),
          /** The text of the catalog's file, if there is one. */
          index: z.string().optional(),
          /** The stamp of each of the `files`, in their order. */
          fileStamps: z.array(z.string()),
        })
        .optional(),
    }),
  },
  chain: {
    request: z.object({ file: chainFile, rules }),
    answer: z.object({ text: z.string().optional(), stamp: z.string(), tallies }),
  },
  /** Counts a step as served, unless `limit` of its rule's steps stand uncleared. */
  claim: {
    request: z.object({ rule, limit: z.number().positive() }),
    answer: countsSchema.extend({ granted: z.boolean() }),
  },
  clear: { request: z.object({ rule, upTo: count }), answer: z.object({}) },
  embed: {
    request: z.object({ text: z.string(), withinMs: count, model: z.string().optional() }),
    answer: z.object({ vector: z.string().optional() }),
  },
  sync: { request: z.object({}), answer: z.object({}) },
};

export type Operation = keyof typeof API;
export type RequestOf<Name extends Operation> = z.infer<(typeof API)[Name]['request']>;
export type AnswerOf<Name extends Operation> = z.infer<(typeof API)[Name]['answer']>;
export type Counts = z.infer<typeof countsSchema>;
