// The flags and the token with which the proxy and a listening daemon choose their clients.

import { type Command, InvalidArgumentError } from 'commander';
import { type Gate, isLoopback } from '../../../runtime/shim/gate.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation } from '../invocation/invocation.js';

export interface GateOptions {
  allowHost?: string[];
  allowOrigin?: string[];
}

function addHost(given: string, earlier: string[] = []): string[] {
  const name = /^[\w.-]+(:\d+)?$/.test(given) && URL.parse(`http://${given}`)?.hostname;
  if (!name) throw new InvalidArgumentError('It must be a host name, such as wellworn.example.com.');
  return [...earlier, name.replace(/\.$/, '')];
}

function addOrigin(given: string, earlier: string[] = []): string[] {
  const origin = URL.parse(given)?.origin;
  if (!origin?.startsWith('http'))
    throw new InvalidArgumentError('It must be the start of a URL, such as https://app.example.com.');
  return [...earlier, origin];
}

export function withGateFlags(command: Command): Command {
  return command
    .option('--allow-host <name>', 'a public name under which it is reached; may be repeated', addHost)
    .option('--allow-origin <url>', 'a web page that may call it; may be repeated', addOrigin);
}

export const fitsInHeader = (token: string): boolean => /^[ -~]+$/.test(token);

/** The token comes from the environment, since every user of a machine can read a command's flags. */
export function gateOf(cli: Invocation, options: GateOptions, listensOn: string, tokenVariable: string): Gate {
  const token = cli.io.env[tokenVariable]?.trim();
  if (token && !fitsInHeader(token)) {
    throw new CommandError(`${tokenVariable} has a character that a header cannot carry.`, [
      'Make a token with `openssl rand -hex 32`.',
    ]);
  }
  return {
    token,
    listensOn: listensOn.toLowerCase(),
    hosts: options.allowHost ?? [],
    origins: options.allowOrigin ?? [],
  };
}

/** `atStake` says what a stranger could do. */
export function openDoorWarning({ token }: Gate, address: string, tokenVariable: string, atStake: string): string[] {
  if (token || isLoopback(address)) return [];
  return [
    `WARNING: listening on ${address}, beyond the loopback interface, WITHOUT A TOKEN.`,
    `WARNING: anyone who can reach this port can ${atStake}.`,
    `WARNING: set ${tokenVariable} to a long random secret, and give that to your clients.`,
  ];
}
