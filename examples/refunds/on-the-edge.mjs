// The agent as a request handler, for a platform with only web APIs. See docs/edge.md.
import { frozenFetch } from 'wellworn/web';
import { runAgent, scriptedModel } from './shop.mjs';
import chains from './wellworn-web/chains.json' with { type: 'json' };

const fetch = frozenFetch(chains, { agent: 'refunds', scope: 'shop', fetch: scriptedModel });

export default {
  fetch: async (request) => Response.json(await runAgent(fetch, await request.text())),
};
