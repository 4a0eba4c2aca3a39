// Answers shims and commands on the home's socket. The other end is runtime/home/link.ts.
import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { DaemonRequest } from '../runtime/shim/link.js';

/** Only the holder of the home's lock may call this: it replaces a socket that a killed daemon left. Gives `close`. */
export async function listen(path: string, answer: (request: DaemonRequest) => Promise<unknown>): Promise<() => void> {
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    const lines = createInterface({ input: socket }).on('error', () => {});
    lines.on('line', async (line) => {
      const reply = await (async () => answer(JSON.parse(line)))().then(
        (result) => ({ result: result ?? null }),
        (error: Error) => ({ error: error.message }),
      );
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
