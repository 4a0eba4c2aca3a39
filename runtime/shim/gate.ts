// Decides who may use one of Wellworn's HTTP servers: the proxy, or a daemon that listens.
//
// Any web page can make its reader's browser send requests to the loopback interface. Such a request carries the page's
// `Origin`, or, if the page's domain was pointed at this machine, that domain as its `Host`.

import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { hostname } from 'node:os';

export interface Gate {
  /** Without one, no request needs a token. */
  token?: string;
  /** The name or address that the server was told to listen on, in lower case. */
  listensOn: string;
  /** Names under which the server is reached, in lower case and without ports. */
  hosts: string[];
  /** Web pages that may call it, each as `URL.origin` writes it. */
  origins: string[];
}

export interface Refusal {
  status: number;
  message: string;
}

/** The header in which a client gives the proxy its token, since `Authorization` holds the provider's key. */
export const TOKEN_HEADER = 'x-wellworn-token';

/** Nobody can register these on the internet: a name without a dot, and the endings that are kept for private use. */
const PRIVATE_NAME = /^[^.]+$|\.(localhost|local|internal)$/;

export const isLoopback = (host: string): boolean =>
  /^((::ffff:)?127(\.\d+){3}|::1|\[::1]|(.+\.)?localhost)$/.test(host);

function admitsHost({ listensOn, hosts }: Gate, { headers }: IncomingMessage): boolean {
  // Only HTTP/1.0 may leave it out, which no browser speaks.
  if (headers.host === undefined) return true;
  // From the network, a server is reached under names that it cannot know unless it is told them.
  if (!hosts.length && !isLoopback(listensOn)) return true;
  const name = URL.parse(`http://${headers.host}`)?.hostname.replace(/\.$/, '');
  if (!name) return false;
  const isAddress = isIP(name.replace(/^\[|]$/g, '')) > 0;
  return isAddress || PRIVATE_NAME.test(name) || [hostname().toLowerCase(), listensOn, ...hosts].includes(name);
}

function admitsOrigin({ origins }: Gate, { headers }: IncomingMessage): boolean {
  if (headers.origin === undefined) return true;
  const url = URL.parse(headers.origin);
  // A sandboxed page sends the word "null".
  if (!url) return false;
  // Desktop programs and extensions have schemes of their own, which no web page can claim.
  const isWebPage = /^https?:$/.test(url.protocol);
  return !isWebPage || isLoopback(url.hostname) || origins.includes(url.origin);
}

export function refusalOfSender(gate: Gate, request: IncomingMessage): Refusal | undefined {
  if (!admitsHost(gate, request))
    return { status: 403, message: 'This Host is not allowed. If it is yours, name it with --allow-host.' };
  if (!admitsOrigin(gate, request))
    return { status: 403, message: 'This Origin is not allowed. If it is yours, name it with --allow-origin.' };
  return undefined;
}

/** Hashes are compared, so that the time taken tells nothing of the token or its length. */
export function admitsToken({ token }: Gate, given: unknown): boolean {
  if (!token) return true;
  return typeof given === 'string' && timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', token, 'buffer'));
}
