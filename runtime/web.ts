// `wellworn/web`: a `fetch` that serves frozen chains from memory. It needs only the APIs of the web.

import * as z from 'zod';
import { writtenDigest } from './core/chain/chain-file.js';
import { live } from './core/guard/decide.js';
import { frozenEmbedder } from './core/guard/embedding.js';
import { decideFrozen } from './core/guard/frozen.js';
import { type ChainSource, EditedChain, type Embed } from './core/guard/guarded-step.js';
import { Trace } from './core/guard/trace.js';
import { at, type Json, own } from './core/json.js';
import { obtain } from './core/memo.js';
import { CallIds } from './core/messages/call-ids.js';
import { SETTINGS } from './core/settings.js';
import { frozenFileSchema } from './exported/frozen-file.js';
import { protocolFor } from './protocols/index.js';
import type { Protocol } from './protocols/protocol.js';
import { headersFor, withHeaders } from './shim/relay.js';
import { type Outgoing, outgoing, readRequest } from './shim/request.js';
import { scopeOf } from './shim/scope.js';

export interface FrozenOptions {
  /** The agent and the scope that the chains were learned under. By default the scope is a hash of the credential. */
  agent?: string;
  scope?: string;
  /** As for the shim that learned the chains. */
  notCredentials?: string[];
  /** What live requests are sent with. By default, the global `fetch` as it is now. */
  fetch?: typeof fetch;
  /** Without it, the steps that need an embedding go to the model. */
  embed?: Embed;
}

const STEP_ID_LENGTH = 24;

function sourceOf(chains: object): ChainSource & { salt: string } {
  const read = frozenFileSchema.safeParse(chains);
  if (!read.success) throw new Error(`The chains cannot be read.\n${z.prettifyError(read.error)}`);
  const { versions, snapshots, programs, config, salt } = read.data;
  const digests = new Map<string, string>();
  const digestOf = (id: string): string =>
    obtain(digests, id, () => writtenDigest(at(chains as Json, ['programs', id])));
  return {
    salt,
    config,
    snapshots,
    fault: undefined,
    panicked: false,
    leased: true,
    versionsOf: (signature) => versions.filter((version) => version.signature === signature),
    versionsIn: (scope) => versions.filter((version) => version.scope === scope),
    chain({ id, digest }) {
      const program = own(programs, id);
      if (!program) return new Error('it is missing');
      // The guard reads only the program.
      return digestOf(id) === digest ? { id, anchor: { kind: 'opening' }, program } : new EditedChain();
    },
    refresh() {},
  };
}

/** Throws if `chains` is no export. After that, any error of Wellworn's own sends the request to the model. */
export function frozenFetch(chains: object, options: FrozenOptions = {}): typeof fetch {
  const { fetch: upstream = globalThis.fetch } = options;
  const source = sourceOf(chains);
  const embed = frozenEmbedder(options.embed, SETTINGS);

  /** Gives the served response, or else the headers that say why there is none. */
  async function serve(protocol: Protocol, call: Outgoing): Promise<Response | Record<string, string>> {
    const { agent, scope, mode = 'frozen' } = { ...options, ...call.options };
    if (mode !== 'frozen' && mode !== 'auto') return headersFor(live({ reason: 'off' }));
    const read = await readRequest(protocol, call, SETTINGS, { scopeIsNamed: Boolean(scope) }).catch(() => undefined);
    if (!read) return headersFor(live({ reason: 'unreadable' }));
    const caller = { agent, scope: scope || scopeOf(call, source.salt, options.notCredentials) };
    const trace = new Trace(caller, call.url.hostname, read.request);
    const decision = await decideFrozen(trace, source, embed, SETTINGS);
    const { outcome, prediction, version } = decision;
    if (outcome !== 'served' || !prediction) return headersFor(decision);
    // Some platforms give no randomness while a module loads, so nothing is drawn before a request.
    const turn = new CallIds(Math.random).assign(prediction.turn, trace.asked.history, prediction.confidence);
    const id = crypto.randomUUID().replaceAll('-', '').slice(-STEP_ID_LENGTH);
    const { type, body } = protocol.serve(read.wire, turn, id, version?.snapshot || read.request.model, Date.now());
    const response = new Response(body, { headers: { 'content-type': type, ...headersFor(decision) } });
    return Object.defineProperty(response, 'url', { value: call.url.href });
  }

  return async (...args) => {
    let call: Outgoing;
    try {
      call = outgoing(...args);
    } catch {
      // The upstream says best what is wrong with arguments that are no request.
      return upstream(...args);
    }
    const protocol = protocolFor(call.method, call.url, call.headers);
    if (!protocol) return upstream(...call.forward);
    const served = await serve(protocol, call).catch(() => headersFor(live({ reason: 'internal-error' })));
    call.signal?.throwIfAborted();
    return served instanceof Response ? served : withHeaders(await upstream(...call.forward), served);
  };
}
