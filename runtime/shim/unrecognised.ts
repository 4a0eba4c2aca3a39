// Spots a model call in a protocol that Wellworn does not read, so that `wellworn doctor` can name its endpoint.
import type { Outgoing } from '../shim/request.js';

const CHARACTERS_READ = 4096;
/** These take messages too, and give no turn. */
const NO_TURN = /token|batch|moderation|embed|rerank|image|audio|video|thread|conversation|compact|cache|trace|ingest/i;
/** A long part of a path with a digit in it may be a credential. */
const MAYBE_SECRET = /^(?=.*\d).{16}/;

export function unrecognisedEndpoint({ method, url, forward: [, init] }: Outgoing): string | undefined {
  if (method !== 'POST' || typeof init?.body !== 'string' || NO_TURN.test(url.pathname)) return undefined;
  const start = init.body.slice(0, CHARACTERS_READ);
  const has = (key: string): boolean => start.includes(`"${key}":`);
  if (!((has('role') && (has('messages') || has('contents'))) || (has('model') && has('prompt')))) return undefined;
  const parts = url.pathname.split('/').map((part) => (MAYBE_SECRET.test(part) ? '…' : part));
  return (url.host + parts.join('/')).slice(0, 200);
}
