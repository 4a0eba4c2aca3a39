import * as z from 'zod';
import { structureOf } from '../text/structure.js';
import { all, type Operator } from './operator.js';

const FROM = ['result', 'results', 'call', 'calls', 'message', 'text', 'prompt', 'item'] as const;

/**
 * A whole piece of the request: a tool's last result or arguments, or all of them; the user's last message, parsed
 * or as text; the prompt's holes by name; or the element that a `map` is at.
 */
export interface Input {
  kind: 'input';
  from: (typeof FROM)[number];
  tool?: string;
}

export const input: Operator<Input> = {
  schema: () => z.object({ kind: z.literal('input'), from: z.enum(FROM), tool: z.string().optional() }),
  type: ({ from }) => (from === 'results' || from === 'calls' ? 'list' : from === 'text' ? 'string' : 'any'),
  evaluate({ from, tool = '' }, { scene, item }) {
    if (tool && !scene.callsTo(tool).length) return undefined;
    switch (from) {
      case 'result':
        return scene.resultOf(scene.lastCallTo(tool));
      case 'results':
        return all(scene.callsTo(tool).map((exchange) => scene.resultOf(exchange)));
      case 'call':
        return scene.lastCallTo(tool)?.call.args;
      case 'calls':
        return scene.callsTo(tool).map(({ call }) => call.args);
      case 'message':
        return structureOf(scene.message).value;
      case 'text':
        return scene.message.text;
      case 'prompt':
        return scene.prompt.holes;
      case 'item':
        return item;
    }
  },
  print: ({ from, tool }) => (tool === undefined ? from : `${from}(${tool})`),
};
