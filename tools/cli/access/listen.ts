// The flags with which a daemon listens for HTTP.

import type { Command } from 'commander';
import type { HttpOptions } from '../../../daemon/http/server.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation } from '../invocation/invocation.js';
import { type GateOptions, gateOf, openDoorWarning, withGateFlags } from './gate.js';

export interface ListenOptions extends GateOptions {
  listen?: string;
}

const TOKEN_VARIABLE = 'WELLWORN_DAEMON_TOKEN';
const AT_STAKE = 'read your prompts and chains, and plant steps that your agents will then be served';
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
  return {
    host,
    port: Number(port),
    gate: gateOf(cli, options, host, TOKEN_VARIABLE),
    metricsOf: async (served) => (await import('../../metrics/metrics.js')).metricsOf(served),
  };
}

export const listenWarnings = ({ gate, host }: HttpOptions): string[] =>
  openDoorWarning(gate, host, TOKEN_VARIABLE, AT_STAKE);
