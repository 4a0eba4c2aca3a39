import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { chainSchema, programDigest } from '../../runtime/core/chain/chain-file.js';
import { FROZEN_FORMAT } from '../../runtime/exported/frozen-file.js';
import { readSalt } from '../../runtime/shim/home.js';
import { createProxy } from '../../runtime/shim/proxy.js';
import { differingSources, scopeOf } from '../../runtime/shim/scope.js';
import { createShim } from '../../runtime/shim/shim.js';
import { frozenFetch } from '../../runtime/web.js';
import { KEY, LOOKUP, onDisk, warnings, world } from './kit.js';

const BEARER = { authorization: `Bearer ${KEY}` };
const scope = ({ headers = {}, query = '', base = 'http://gateway/v1' }, notCredentials?: string[]) =>
  scopeOf({ url: new URL(`${base}/chat/completions${query}`), headers: new Headers(headers) }, 'salt', notCredentials);
const hashed = (keys: string) => `key-${createHash('sha256').update(`salt${keys}`).digest('hex').slice(0, 12)}`;
const post = (headers = {}, body = {}) => ({
  method: 'POST',
  headers,
  body: JSON.stringify({ ...LOOKUP.request, ...body }),
});
const reasonOf = async (response: Promise<Response>) => {
  const answer = await response;
  await answer.text();
  return answer.headers.get('x-wellworn-reason');
};

const inHeader = (name: string) => (secret: string) => ({ headers: { [name]: secret } });
const WAYS = {
  'x-auth-token': inHeader('x-auth-token'),
  'x-access-token': inHeader('x-access-token'),
  'a header that nobody has listed': inHeader('x-acme'),
  'a cookie': (secret) => ({ headers: { cookie: `theme=dark; sid=${secret}` } }),
  'a cookie with no name': inHeader('cookie'),
  '?api_key=': (secret) => ({ query: `?api_key=${secret}` }),
  '?access_token=': (secret) => ({ query: `?api-version=1&access_token=${secret}` }),
  'a second ?key=': (secret) => ({ query: `?key=&key=${secret}` }),
  'a bare query': (secret) => ({ query: `?${secret}` }),
  'the name of a parameter': (secret) => ({ query: `?${secret}=yes-please` }),
  'the password of the URL': (secret) => ({ base: `http://me:${secret}@gateway/v1` }),
  'the last of many cookies': (secret) => ({
    headers: {
      cookie: [...'abcdefghijklmnopqrstuvwxyz'].map((name) => `${name}=${name === 'z' ? secret : 1}`).join('; '),
    },
  }),
};

test.each(Object.entries(WAYS))('a credential in %s owns its scope, also beside a shared key', (_, carrying) => {
  const aws = { authorization: 'AWS4-HMAC-SHA256 Credential=AKID/1/r/s/aws4_request, SignedHeaders=host, Signature=1' };
  for (const shared of [{}, BEARER, aws]) {
    const scopeWith = (secret: string) => {
      const request = carrying(secret);
      return scope({ ...request, headers: { ...shared, ...request.headers } });
    };
    const [ana, ben] = [scopeWith('s3cr3t-4n4'), scopeWith('s3cr3t-b3n')];
    expect(new Set([ana, ben, scope({ headers: shared }), scope({})]).size).toBe(shared.authorization ? 4 : 3);
    expect(scopeWith('s3cr3t-4n4')).toBe(ana);
    expect(ana).not.toContain('s3cr3t');
    expect(ana.length).toBeLessThan(500);
  }
});

test('with no key, a token in the path or a plain word in a header is a credential', () => {
  const inPath = (token: string) => scope({ base: `http://gateway/t/${token}/v1` });
  expect(inPath('0123456789abcdef')).not.toBe(inPath('fedcba9876543210'));
  expect(scope({ headers: { 'x-acme': 'sesame' } })).not.toBe(scope({}));
});

test('the keys that earlier releases knew keep their scopes, and having no key does not', () => {
  expect(scope({ headers: { ...BEARER, 'x-team': 'billing', 'openai-project': 'proj_1' } })).toBe(
    hashed(`Bearer ${KEY}`),
  );
  expect(scope({ headers: { 'x-api-key': 'b', 'api-key': 'a' }, query: '?key=c&alt=sse' })).toBe(hashed('a\nb\nc'));
  expect(scope({})).not.toBe(hashed(''));
});

test.each([
  ...['x-request-id', 'x-client-request-id', 'x-ms-client-request-id', 'x-correlation-id', 'idempotency-key'],
  ...[
    'traceparent',
    'tracestate',
    'baggage',
    'b3',
    'x-b3-spanid',
    'sentry-trace',
    'x-amzn-trace-id',
    'x-datadog-parent-id',
  ],
  ...['x-stainless-retry-count', 'x-retry-count', 'amz-sdk-request', 'amz-sdk-invocation-id', 'x-forwarded-for'],
  ...['user-agent', 'x-claude-code-session-id', 'helicone-session-id'],
])('%s splits no caller', (name) => {
  for (const headers of [{}, BEARER])
    expect(scope({ headers: { ...headers, [name]: randomUUID() } })).toBe(scope({ headers }));
});

test('scopes show the source that splits them, and declaring it joins them', () => {
  const visit = (declared?: string[]) =>
    scope({ headers: { ...BEARER, 'x-auth-token': 'same', cookie: `Visit=${randomUUID()}` } }, declared);
  const sources = differingSources([visit(), visit(), visit()]);
  expect(sources).toEqual(['cookie:Visit']);
  expect(visit(sources)).toBe(visit(sources));
  expect(scope({ headers: BEARER }, ['authorization'])).toBe(scope({ headers: BEARER }));
});

test("a shim serves a key's chain to that key alone, and writes no credential down", async () => {
  const { ask, steps, home } = await world({ hot: LOOKUP });
  expect((await ask(undefined, { 'x-auth-token': 'tenant-secret' })).verdict).toBe('no-chain');
  expect((await ask(undefined, { 'x-request-id': randomUUID() })).verdict).toBe('served');
  expect(await steps()).toHaveLength(2);
  expect(onDisk(home)).not.toContain('tenant-secret');
});

test('WELLWORN_NOT_CREDENTIALS names what a shim leaves out of the scope', async () => {
  const { home, url } = await world({ hot: LOOKUP });
  const ask = () =>
    reasonOf(createShim({ home: home.root, mode: 'frozen' }).fetch(url, post({ ...BEARER, 'x-job': randomUUID() })));
  expect(await ask()).toBe('no-chain');
  vi.stubEnv('WELLWORN_NOT_CREDENTIALS', 'x-other, X-Job');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await ask()).toBe('promoted');
});

/** A proxy before a home in which `KEY` has a promoted chain. */
async function proxied(token?: string) {
  const { home, provider, url } = await world({ hot: LOOKUP });
  const gate = { token, listensOn: '127.0.0.1', hosts: [], origins: [] };
  const server = createProxy(new URL(provider.base), { home: home.root, mode: 'frozen' }, gate);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    named: { 'x-wellworn-scope': scopeOf({ url: new URL(url), headers: new Headers(BEARER) }, readSalt(home)) },
    ask: (headers) => reasonOf(fetch(`http://127.0.0.1:${server.address().port}/v1/chat/completions`, post(headers))),
  };
}

test("through a proxy with no token, only a credential's holder reaches its scope", async () => {
  const heard = warnings();
  const { ask, named } = await proxied();
  expect([await ask(named), await ask({ ...named, authorization: 'Bearer sk-other' })]).toEqual(['off', 'off']);
  expect(await ask({ 'api-key': 'AKIAIOSFODNN7EXAMPLE' })).toBe('off');
  expect(heard.join()).toContain('WELLWORN_PROXY_TOKEN');
  expect([await ask(BEARER), await ask({ ...named, ...BEARER })]).toEqual(['promoted', 'promoted']);
});

test("a client that has the proxy's token may name any scope", async () => {
  const { ask, named } = await proxied('open-sesame');
  expect(await ask({ ...named, 'x-wellworn-token': 'open-sesame' })).toBe('promoted');
});

test.each([
  ['acme', 'promoted'],
  [undefined, 'version-changed'],
])('in the scope %s, the shim and the edge build both meet a key in the body with %s', async (named, reason) => {
  const { home, shim, url } = await world({ hot: LOOKUP, options: { scope: named, mode: 'frozen' } });
  const read = (file: string) => JSON.parse(readFileSync(file, 'utf8'));
  const [index, chain] = [read(home.index), read(join(home.chains, 'c1.1.json'))];
  index.versions[0].chains.opening.digest = programDigest(chainSchema.parse(chain).program);
  const chains = { ...index, ...FROZEN_FORMAT, salt: readSalt(home), config: {}, programs: { c1: chain.program } };
  for (const send of [shim.fetch, frozenFetch(chains, { scope: named })]) {
    expect(await reasonOf(send(url, post(BEARER)))).toBe('promoted');
    expect(await reasonOf(send(url, post(BEARER, { api_key: 'sk-customer' })))).toBe(reason);
  }
});
