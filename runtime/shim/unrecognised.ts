// Spots a model call in a protocol that Wellworn does not read, so that `wellworn doctor` can name its endpoint.
import { bodyText, type Outgoing } from './request.js';

const CHARACTERS_READ = 4096;
/** These take messages too, and give no turn. */
const NO_TURN = /token|batch|moderation|embed|rerank|image|audio|video|thread|conversation|compact|cache|trace|ingest/i;
/** A long part of a path with a digit in it may be a credential. */
const MAYBE_SECRET = /^(?=.*\d).{16}/;

/** Only a text, or JSON in another form, is looked at. An upload of another kind is not copied for this. */
export async function unrecognisedEndpoint({ method, url, headers, forward }: Outgoing): Promise<string | undefined> {
  const isText = typeof forward[1]?.body === 'string' || headers.get('content-type')?.includes('json');
  if (method !== 'POST' || !isText || NO_TURN.test(url.pathname)) return undefined;
  const start = (await bodyText(forward).catch(() => '')).slice(0, CHARACTERS_READ);
  const has = (key: string): boolean => start.includes(`"${key}":`);
  const hasHistory = has('role') && (has('messages') || has('contents'));
  const isInteraction = url.pathname.endsWith('/interactions') && has('input');
  if (!hasHistory && !isInteraction && !(has('model') && has('prompt'))) return undefined;
  const parts = url.pathname.split('/').map((part) => (MAYBE_SECRET.test(part) ? '…' : part));
  return (url.host + parts.join('/')).slice(0, 200);
}
