// `wellworn proxy`
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { Home } from '../../runtime/shim/home.js';
import { createProxy } from '../../runtime/shim/proxy.js';
import type { CallOptions } from '../../runtime/shim/request.js';
import { CommandError, type ReportOptions, report } from './terminal.js';

interface ProxyOptions extends ReportOptions, Omit<CallOptions, 'run'> {
  upstream: string;
  host: string;
  port: string;
}

function upstreamOf(given: string): URL {
  const url = URL.parse(given);
  const example = 'For example: --upstream https://api.openai.com/v1';
  if (!url || !/^https?:$/.test(url.protocol)) throw new CommandError('--upstream is not an http(s) URL.', [example]);
  if (url.username || url.password || url.search)
    throw new CommandError('--upstream has a user name, a password or a query.', [
      'Let the client send those.',
      example,
    ]);
  return url;
}

export async function proxy(
  home: Home,
  { upstream, host, port, json, agent, scope, mode }: ProxyOptions,
): Promise<void> {
  const url = upstreamOf(upstream);
  if (!/^\d+$/.test(port) || Number(port) > 65_535)
    throw new CommandError(`--port ${port} is not a port.`, ['Give a number up to 65535, or 0 for any free port.']);
  const server = createProxy(url, { home: home.root, agent, scope, mode });
  await once(server.listen(Number(port), host), 'listening').catch((error: NodeJS.ErrnoException) => {
    throw new CommandError(`Cannot listen on ${host}, port ${port}: ${error.code}.`, [
      'Choose another --port or --host.',
    ]);
  });
  // The first signal lets open requests finish. A second one has no listener, and so ends the process.
  const signals = ['SIGINT', 'SIGTERM'];
  const stop = (): void => {
    for (const signal of signals) process.off(signal, stop);
    server.close();
    setInterval(() => server.closeIdleConnections(), 100).unref();
  };
  for (const signal of signals) process.on(signal, stop);

  const { address, family, port: bound } = server.address() as AddressInfo;
  const base = `http://${family === 'IPv6' ? `[${address}]` : address}:${bound}${url.pathname.replace(/\/$/, '')}`;
  report({ url: base, upstream: url.href }, { json }, () => [
    `Set your client's base URL to ${base}`,
    `It forwards to ${url.href}`,
  ]);
  await once(server, 'close');
}
