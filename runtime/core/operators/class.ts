import * as z from 'zod';
import { classify } from '../inference/classifier.js';
import { own, parseJson } from '../json.js';
import type { Operator } from './operator.js';

/** The class of the user's last message. Each label is a JSON text; an empty one stands for "no value". */
export interface Class {
  kind: 'class';
  model: string;
}

export const messageClass: Operator<Class> = {
  schema: () => z.object({ kind: z.literal('class'), model: z.string() }),
  type: () => 'any',
  evaluate({ model }, { scene, models, certainty }) {
    const classifier = own(models.classifiers, model);
    const verdict = classifier && classify(classifier, scene);
    certainty.set(model, verdict?.probability ?? 0);
    return verdict && parseJson(verdict.label);
  },
  print: ({ model }) => `class(message, ${JSON.stringify(model)})`,
};
