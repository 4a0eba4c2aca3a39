import { expect, test } from 'vitest';
import { refusalOfSender } from '../../runtime/shim/gate.js';
import { openDoorWarning } from '../../tools/cli/access/gate.js';

const everywhere = { listensOn: '0.0.0.0', hosts: [], origins: [] };

test('beyond the loopback interface any Host is taken until some are named, and a foreign Origin never is', () => {
  const status = (gate, headers) => refusalOfSender(gate, { headers })?.status;
  expect(status(everywhere, { host: 'llm.example.com' })).toBeUndefined();
  expect(status(everywhere, { host: 'llm.example.com', origin: 'http://llm.example.com' })).toBe(403);
  const named = { ...everywhere, hosts: ['llm.example.com'] };
  const hosts = ['llm.example.com', '10.0.0.7:8787', 'other.example.com'];
  expect(hosts.map((host) => status(named, { host }))).toEqual([undefined, undefined, 403]);
});

test('only a server beyond the loopback interface that has no token warns', () => {
  const warning = (gate, address) => openDoorWarning(gate, address, 'THE_TOKEN', 'read it').join('\n');
  for (const address of ['0.0.0.0', '::', '10.0.0.7'])
    expect(warning(everywhere, address)).toMatch(/WITHOUT A TOKEN.*THE_TOKEN/s);
  for (const address of ['127.0.0.1', '::1', 'localhost']) expect(warning(everywhere, address)).toBe('');
  expect(warning({ ...everywhere, token: 'secret' }, '0.0.0.0')).toBe('');
});
