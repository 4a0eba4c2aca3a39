// What this set adds to the usual clients, or replaces. AI SDK 5 is served only if the provider stores nothing.
import { CLIENTS as USUAL } from '../../protocols/clients.js';
import { mastraLoop } from '../mastra.js';

const more = { providerOptions: { openai: { store: false } } };

export const CLIENTS = {
  'ai, with @ai-sdk/openai': (job) => USUAL['ai, with @ai-sdk/openai']({ ...job, more }),
  Mastra: (job) => mastraLoop({ ...job, more }),
};
