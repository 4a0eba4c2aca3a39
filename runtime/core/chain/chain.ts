// The chain file: what an agent does at one point of its runs, as a tree of branches that ends in guarded steps.
import * as z from 'zod';
import { supportSchema } from '../guard/support.js';
import { classifierSchema } from '../inference/classifier.js';
import { taggerSchema } from '../inference/tagger.js';
import { canonical, digest } from '../json.js';
import { actionSchema, layoutSchema } from './action.js';
import { type Condition, conditionSchema } from './condition.js';
import { jurySchema } from './forest.js';

export interface Branch {
  condition: Condition;
  /** A number strictly between these is too near the condition's limit to take either side. */
  unsure?: [number, number];
}

export type Node =
  | ({ kind: 'if'; yes: Node; no: Node } & Branch)
  /** The step is the label that a classifier gives to the user's messages. An empty label leaves it to the model. */
  | { kind: 'class'; model: string }
  /** The step is the one, of those that have all their values, whose jury is surest. */
  | { kind: 'vote' }
  | { kind: 'step'; step: string; confidence: number }
  | { kind: 'live' };

const nodeSchema: z.ZodType<Node> = z.lazy(() =>
  z.discriminatedUnion('kind', [
    z.object({
      kind: z.literal('if'),
      condition: conditionSchema,
      unsure: z.tuple([z.number(), z.number()]).optional(),
      yes: nodeSchema,
      no: nodeSchema,
    }),
    z.object({ kind: z.literal('class'), model: z.string() }),
    z.object({ kind: z.literal('vote') }),
    z.object({ kind: z.literal('step'), step: z.string(), confidence: z.number() }),
    z.object({ kind: z.literal('live') }),
  ]),
);

const stepSchema = z.object({
  action: actionSchema,
  layout: layoutSchema.optional(),
  safetyCheck: z.literal(true).optional(),
  jury: jurySchema.optional(),
  support: supportSchema,
});
export type Step = z.infer<typeof stepSchema>;

export const programSchema = z.object({
  root: nodeSchema,
  /** By an id that stays the same for as long as the step's action does. */
  steps: z.record(z.string(), stepSchema),
  models: z.object({
    classifiers: z.record(z.string(), classifierSchema),
    taggers: z.record(z.string(), taggerSchema),
  }),
});
export type Program = z.infer<typeof programSchema>;

export const CHAIN_FORMAT = { format: 'wellworn.chain', version: 1 } as const;

export const chainSchema = z.object({
  format: z.literal(CHAIN_FORMAT.format),
  version: z.literal(CHAIN_FORMAT.version),
  id: z.string(),
  /** Where the chain is entered: `opening`, `message`, or `after TOOL`. A call leads on to the chain after its tool. */
  anchor: z.string(),
  program: programSchema,
});
export type Chain = z.infer<typeof chainSchema>;

/** Whether it may take the message's embedding to come to this step, or to any, and to pass its guard. */
export function usesEmbedding({ steps, models }: Program, step?: string): boolean {
  const near = Object.entries(steps).some(([id, { support }]) => support.cluster && (step ?? id) === id);
  return near || Object.values(models.classifiers).some(({ embedding }) => embedding);
}

export function programDigest(program: Program): string {
  return digest(canonical(programSchema.parse(program)));
}
