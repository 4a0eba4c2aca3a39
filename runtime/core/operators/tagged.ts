import * as z from 'zod';
import { tag } from '../inference/tagger.js';
import { own } from '../json.js';
import type { Operator } from './operator.js';

/** The span of the user's last message to which a trained tagger gives this label. */
export interface Tagged {
  kind: 'tagged';
  model: string;
  label: string;
}

export const tagged: Operator<Tagged> = {
  schema: () => z.object({ kind: z.literal('tagged'), model: z.string(), label: z.string() }),
  type: () => 'string',
  evaluate({ model, label }, { scene, models, certainty }) {
    const tagger = own(models.taggers, model);
    const { spans, probability } = tagger ? tag(tagger, scene.message) : { spans: [], probability: 0 };
    const found = spans.filter((span) => span.label === label);
    // Two spans are not the same as none: an optional argument must not just be left out.
    certainty.set(model, found.length > 1 ? 0 : Math.min(probability, certainty.get(model) ?? 1));
    return found.length === 1 ? found[0]?.text : undefined;
  },
  print: ({ label }) => `tagged(message, ${JSON.stringify(label)})`,
};
