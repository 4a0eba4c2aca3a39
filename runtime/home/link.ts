// Talks to the daemon: one line of JSON each way for each request, over the home's socket.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { type Home, prepareHome } from './home.js';

export type DaemonRequest = { op: 'status' | 'ingest' | 'sync' | 'stop' } | { op: 'embed'; text: string };

export class NoDaemon extends Error {}

/** Rejects with `NoDaemon` if none listens, and with an `Error` if it fails or is not done in time. */
export async function ask<T>(home: Home, request: DaemonRequest, withinMs: number): Promise<T> {
  const signal = AbortSignal.timeout(withinMs);
  const socket = connect({ path: home.socket, signal });
  try {
    await once(socket, 'connect').catch((cause) => {
      throw new NoDaemon(`No daemon answers in ${home.root}. Run \`wellworn daemon start\`.`, { cause });
    });
    socket.write(`${JSON.stringify(request)}\n`);
    for await (const line of createInterface({ input: socket })) {
      const { result, error } = JSON.parse(line);
      if (error) throw new Error(error);
      return result;
    }
    throw new Error('The daemon ended before it answered.');
  } finally {
    socket.destroy();
  }
}

/** Starts a daemon that outlives this process. If one runs already, the new one ends at once. */
export function spawnDaemon(home: Home, flags: string[] = []): ChildProcess {
  prepareHome(home);
  const log = openSync(home.log, 'a', 0o600);
  const main = fileURLToPath(new URL('../../daemon/cli/main.js', import.meta.url));
  const child = spawn(process.execPath, [main, 'daemon', 'run', ...flags], {
    detached: true,
    stdio: ['ignore', log, log],
    // The host's options may preload modules, or open a debugger's port.
    env: { ...process.env, WELLWORN_HOME: home.root, NODE_OPTIONS: '' },
    windowsHide: true,
  });
  closeSync(log);
  child.on('error', () => {}).unref();
  return child;
}

export function encodeVector(vector: Float32Array): string {
  return Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength).toString('base64');
}

export function decodeVector(text: string): Float32Array {
  return new Float32Array(new Uint8Array(Buffer.from(text, 'base64')).buffer);
}
