// The flags with which a daemon listens for HTTP.

import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import type { Command } from 'commander';
import type { HttpOptions } from '../../../daemon/http/server.js';
import { type Home, writeOnce } from '../../../runtime/shim/home.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation } from '../invocation/invocation.js';
import { fitsInHeader, type GateOptions, gateOf, withGateFlags } from './gate.js';

export interface ListenOptions extends GateOptions {
  listen?: string;
}

const TOKEN_VARIABLE = 'WELLWORN_DAEMON_TOKEN';
const TOKEN_BYTES = 32;
/** A port, after a name, an IPv4 address or an IPv6 address in brackets. */
const ADDRESS = /^(?:(?:\[(?<v6>[\da-f:.]+)]|(?<name>[\w.-]+)):)?(?<port>\d{1,5})$/i;

export function withListenFlags(command: Command): Command {
  const meaning = 'answer shims on other hosts, /metrics and /health (default: $WELLWORN_LISTEN)';
  return withGateFlags(command.option('--listen <[host:]port>', meaning));
}

/** The same flags, for a daemon that is started in the background. */
export function listenFlags({ listen, allowHost = [], allowOrigin = [] }: ListenOptions): string[] {
  return [
    ...(listen ? [`--listen=${listen}`] : []),
    ...allowHost.map((name) => `--allow-host=${name}`),
    ...allowOrigin.map((origin) => `--allow-origin=${origin}`),
  ];
}

/** The token is kept, so that shims and scrapers that have it outlast a restart. */
function tokenIn({ root, token: file }: Home): string {
  let token: string;
  try {
    mkdirSync(root, { recursive: true, mode: 0o700 });
    if (!existsSync(file)) writeOnce(file, randomBytes(TOKEN_BYTES).toString('hex'));
    chmodSync(file, 0o600);
    token = readFileSync(file, 'utf8').trim();
  } catch (error) {
    throw new CommandError(`Cannot keep a token in ${file}: ${(error as NodeJS.ErrnoException).code}.`, [
      `Let the daemon's user write there, or set ${TOKEN_VARIABLE}.`,
    ]);
  }
  if (!fitsInHeader(token)) throw new CommandError(`${file} holds no token.`, ['Delete it, and the daemon makes one.']);
  return token;
}

/** Gives nothing if the daemon is not to listen. */
export function httpOptionsOf(cli: Invocation, options: ListenOptions): HttpOptions | undefined {
  const address = options.listen ?? (cli.io.env.WELLWORN_LISTEN?.trim() || undefined);
  if (address === undefined) return undefined;
  const { v6, name, port } = ADDRESS.exec(address)?.groups ?? {};
  if (!port || Number(port) > 65_535) {
    throw new CommandError(`"${address}" is no address to listen on.`, [
      'Give a port for the loopback interface, as in --listen 8788, or an address too, as in --listen 0.0.0.0:8788.',
    ]);
  }
  const host = v6 ?? name ?? '127.0.0.1';
  const gate = gateOf(cli, options, host, TOKEN_VARIABLE);
  return {
    host,
    port: Number(port),
    gate: { ...gate, token: gate.token || tokenIn(cli.home) },
    metricsOf: async (served) => (await import('../../metrics/metrics.js')).metricsOf(served),
  };
}

/** Says where a token that the daemon made is found. The token itself is never printed. */
export function tokenNotice(cli: Invocation): string[] {
  if (cli.io.env[TOKEN_VARIABLE]?.trim()) return [];
  return [
    `The listener's token is in ${cli.home.token}. Give that to shims, as ${TOKEN_VARIABLE}, and to what reads /metrics.`,
  ];
}
