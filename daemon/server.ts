// Answers shims and commands on the home's socket. The other end is runtime/shim/link.ts.
import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { DaemonRequest } from '../runtime/shim/link.js';

/**
 * Only the holder of the home's lock may call this, since it replaces a socket that a killed daemon left. Gives the
 * function that closes it.
 */
export async function listen(path: string, answer: (request: DaemonRequest) => Promise<unknown>): Promise<() => void> {
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    const lines = createInterface({ input: socket }).on('error', () => {});
    lines.on('line', async (line) => {
      let reply: { result: unknown } | { error: string };
      try {
        reply = { result: (await answer(JSON.parse(line))) ?? null };
      } catch (error) {
        reply = { error: (error as Error).message };
      }
      socket.write(`${JSON.stringify(reply)}\n`);
    });
  });
  const isFile = process.platform !== 'win32';
  if (isFile) rmSync(path, { force: true });
  await once(server.listen(path), 'listening');
  if (isFile) chmodSync(path, 0o600);
  return () => {
    server.close();
    for (const socket of sockets) socket.destroySoon();
  };
}
