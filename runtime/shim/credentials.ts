// Finds all in a request that may be a credential. A gateway can take one under any name, so whatever is not known to be
// harmless counts: splitting one caller costs savings, but joining two gives one of them the other's answers.

import { isObject, type Json, type JsonObject } from '../core/json.js';

export interface Credentials {
  /** The keys that are where providers take them. */
  keys: string[];
  /** All else that may be a credential, sorted. A `source` is a header's name, `cookie:NAME`, `query:NAME` or `url`. */
  others: { source: string; value: string }[];
}

const KEY_HEADER = /(authorization|(api|subscription|virtual)-?key)$/;

/** AWS signs each request anew, with its body and the headers that it lists. Only the key's id stays the same. */
const AWS_SIGNATURE = /^AWS4-\S+ Credential=([^/]+)\/.*SignedHeaders=([^,]*)/;
/** The signature, and the token that belongs to a temporary key's id. */
const AWS_HEADERS = ['authorization', 'x-amz-security-token'];
const AWS_KEY_ID = /^A[KS]IA[A-Z\d]{16}$/;

export const awsSignatureIn = (headers: Headers): string[] | null =>
  AWS_SIGNATURE.exec(headers.get('authorization') ?? '');

/** Gives the pattern that matches a whole name in these lists, which have `*` for any text. */
const anyOf = (...lists: string[]): RegExp =>
  new RegExp(`^(${lists.join(' ').replaceAll('*', '.*').replaceAll(' ', '|')})$`);

/** Sources that identify no caller. They are compared in lower case, with `-` for `_`. */
const HARMLESS = anyOf(
  // HTTP itself, browsers, and the proxies on the way.
  'accept accept-* content-* cache-control connection date digest dnt expect host keep-alive origin pragma prefer',
  'priority referer te transfer-encoding user-agent via sec-ch-* sec-fetch-* sec-gpc x-requested-with cdn-loop forwarded',
  'x-forwarded-(for|host|port|proto|scheme|server|prefix|ssl) x-real-ip true-client-ip x-envoy-* x-vercel-id',
  'cf-(ray|connecting-ip|ipcountry|visitor|worker) cookie:(--cf-bm|-cfuvid|awsalb*|arraffinity*|-ga|-ga-*|-gid)',
  // What names one request, one attempt or one conversation.
  '*(request|req|correlation|invocation|transaction|trace|span|call|run|message|conversation|thread)-?(id|uuid)',
  '*idempotency-key *(retry|retries|attempt|attempts)(-count|-num|-number)? *timeout(-ms)? *timestamp x-request-start',
  // Tracing.
  '*traceparent tracestate *baggage b3 x-b3-* *-trace *trace-context grpc-trace-bin newrelic sw8 sw8-*',
  'x-datadog-* x-instana-* x-dynatrace ot-tracer-* uberctx-* request-context langsmith-(project|metadata|tags)',
  // What SDKs say of themselves and of the request.
  '*-version *-beta *user-?agent x-stainless-* x-goog-api-client amz-sdk-* x-amz-date x-amz-content-sha256 x-amzn-bedrock-*',
  'ai-language-model-* ai-model-id ai-o11y-* ai-reporting-* ai-gateway-auth-method x-app x-claude-code-* originator',
  'anthropic-dangerous-direct-browser-access x-vertex-ai-llm-* x-wellworn-*',
  // Labels for a provider's bills and a gateway's logs.
  'openai-organization openai-project x-goog-user-project http-referer x-title x-openrouter-title x-litellm-tags',
  'helicone-(property|session|prompt|cache|retry)-* helicone-user-id x-portkey-metadata x-resource-id',
  'query:(alt|beta|stream|prettyprint|include*|limit|order|after|before|starting-after)',
);

const SPEAKS_OF_CALLER =
  /auth|token|key|secret|pass|cred|session|cookie|jwt|sig|cert|user|tenant|account|client|customer|org|^url$/;
/** One short word or a small number, as in `x-team: billing`. */
const LABEL = /^([a-z]{1,12}|v?\d{1,3}(\.\d+)*)$/i;

/** A long part of a path with a digit in it. What follows these folders is a model's name or a stored response's id. */
const SECRET_IN_PATH = /^(?=.*\d)[\w.~=%-]{16,}$/;
const FOLDER_OF_IDS = /\/(?:models?|deployments|responses|conversations)\//;

function cookiesIn(header: string): [string, string][] {
  return header.split(';').map((cookie) => {
    const nameEnd = cookie.indexOf('=');
    return [`cookie:${cookie.slice(0, Math.max(0, nameEnd)).trim()}`, cookie.slice(nameEnd + 1).trim()];
  });
}

/** `notCredentials` names more sources that are harmless. It has no effect on the keys. */
export function credentialsOf(url: URL, headers: Headers, notCredentials: string[] = []): Credentials {
  const awsKey = awsSignatureIn(headers)?.[1];
  const keys = awsKey ? [awsKey] : [];
  const found: [source: string, value: string][] = [];
  for (const [name, value] of headers) {
    if (awsKey && AWS_HEADERS.includes(name)) continue;
    if (name === 'cookie') found.push(...cookiesIn(value));
    else if (awsKey || !KEY_HEADER.test(name)) found.push([name, value]);
    else if (value) keys.push(value);
  }
  const queryKey = awsKey ? null : url.searchParams.get('key');
  if (queryKey) keys.push(queryKey);
  for (const [name, value] of url.searchParams) {
    if (name === 'key' && value === queryKey) continue;
    // A parameter with no value, as in `?TOKEN`, may itself be the credential.
    found.push(value ? [`query:${name}`, value] : ['query:', name]);
  }
  if (url.username || url.password) found.push(['url', `${url.username}:${url.password}`]);
  // Beside a key, such a part of the path is the id of a project or an account.
  const path = keys.length ? [] : (url.pathname.split(FOLDER_OF_IDS)[0] ?? '').split('/');
  for (const part of path) if (SECRET_IN_PATH.test(part)) found.push(['url', part]);

  const declared = notCredentials.map((name) => name.toLowerCase());
  const mayBeCredential = ([source, value]: [string, string]): boolean => {
    const name = source.toLowerCase();
    if (!value || declared.includes(name) || HARMLESS.test(name.replaceAll('_', '-'))) return false;
    // A caller who has a key keeps that key's scope, unless something beside it could be a second credential.
    return !keys.length || SPEAKS_OF_CALLER.test(name) || !LABEL.test(value);
  };
  const others = found.filter(mayBeCredential).sort(([a], [b]) => Number(a > b) - Number(a < b));
  return { keys, others: others.map(([source, value]) => ({ source, value })) };
}

/** The id of an AWS key is no secret, and only AWS can check the signature that comes with it. */
export const restsOnPublicId = ({ keys }: Credentials): boolean => keys.some((key) => AWS_KEY_ID.test(key));

/** Gateways take a provider's key in these fields of the body. */
const KEY_FIELDS = ['byok', 'api_key'];
const KEY_HOLDERS = ['providerOptions', 'gateway'];

/** A key in the body keeps versions apart, as one in a header keeps scopes apart. Whoever names a scope wants neither. */
export function withoutKeys(settings: JsonObject): JsonObject {
  const kept = Object.entries(settings).filter(([name]) => !KEY_FIELDS.includes(name));
  const inner = (name: string, value: Json): Json =>
    KEY_HOLDERS.includes(name) && isObject(value) ? withoutKeys(value) : value;
  return Object.fromEntries(kept.map(([name, value]) => [name, inner(name, value)]));
}
