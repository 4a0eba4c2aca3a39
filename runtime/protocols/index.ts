import { chat } from './chat.js';
import type { Protocol } from './protocol.js';

const PROTOCOLS: Protocol[] = [chat];

export function protocolFor(url: URL): Protocol | undefined {
  return PROTOCOLS.find((protocol) => protocol.matches(url));
}
