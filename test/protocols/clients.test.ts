import OpenAI from 'openai';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createShim } from '../../runtime/shim/index.js';
import { budgets, type Rig, SOON_TRUSTED, startRig } from '../e2e/kit.js';
import { tempHome } from '../runtime/kit.js';
import { errand, CLIENTS as USUAL } from './clients.js';
import { startProvider } from './provider.js';

const set = process.env.WELLWORN_TEST_CLIENTS;
const added = set ? await import(`../clients/${set}/clients.ts`) : {};
const CLIENTS = { ...USUAL, ...added.CLIENTS };

let rig: Rig;
let provider: Awaited<ReturnType<typeof startProvider>>;

beforeAll(async () => {
  // A write is served only if each client sends the history back as it was.
  const config = { ...budgets(0.2), tools: { get_van: { effect: 'write' } } };
  [rig, provider] = await Promise.all([startRig(config, SOON_TRUSTED), startProvider(added.DIALECTS)]);
});
afterAll(() => rig.stop().finally(provider.close));

/** Plays one run, and gives each step's verdict. `later` takes over from the shim after the first step. */
async function play(client: string, { state, later, ...job }) {
  const verdicts = [];
  const { answer, ...asked } = errand(state);
  const fetch = async (...args) => {
    const response = await (later && verdicts.length ? later : rig.shim.fetch)(...args);
    const [outcome, reason, detail] = ['', '-reason', '-detail'].map((end) => response.headers.get(`x-wellworn${end}`));
    verdicts.push(outcome === 'served' ? outcome : (detail?.split(':')[0] ?? reason));
    return response;
  };
  expect(await CLIENTS[client]({ origin: provider.origin, apiKey: `key ${client}`, fetch, ...asked, ...job })).toBe(
    answer,
  );
  return verdicts;
}

/** Streamed and whole answers are learned from as one. */
async function warmUp(client: string, job = {}) {
  for (let run = 0; run < 40; run += 1) await play(client, { stream: run % 2 === 1, ...job });
  await rig.sync();
}

describe.each(Object.keys(CLIENTS))('%s', (client) => {
  beforeAll(() => warmUp(client));

  describe.each([false, true])('with stream %s', (stream) => {
    test('is served', async () => {
      const before = provider.requests.length;
      expect(await play(client, { stream })).toEqual(['served', 'served', 'served']);
      expect(provider.requests.length - before).toBe(0);
    });

    test('deopts after a served call', async () => {
      expect(await play(client, { stream, state: 'lost' })).toEqual(['served', 'new-value']);
      expect(provider.requests.at(-1)?.body).not.toContain('fc_ww');
    });

    test('carries on through another home, and through no shim', async () => {
      const other = createShim({ home: tempHome().root, autostart: false });
      // A client may stop at the last event. The step is recorded at the body's end, which must be before its home goes.
      const later = async (...args) => {
        const response = await other.fetch(...args);
        await response.clone().arrayBuffer();
        return response;
      };
      expect(await play(client, { stream, later })).toEqual(['served', 'no-chain', 'no-chain']);
      await other.close();
      expect(await play(client, { stream, later: globalThis.fetch })).toEqual(['served', null, null]);
    });
  });

  test('is not served under another key', async () => {
    expect(await play(client, { stream: false, apiKey: 'another' })).not.toContain('served');
  });
});

test('tenants that share a key, at the same moment, are served only what their own scope has learned', async () => {
  const as = (scope: string) => rig.shim.with({ scope }, () => play('LangChain', { apiKey: 'shared', stream: false }));
  await rig.shim.with({ scope: 'acme' }, () => warmUp('LangChain', { apiKey: 'shared' }));
  const scopes = ['acme', 'globex', 'acme', 'initech', 'globex', 'acme'];
  const runs = await Promise.all(scopes.map(as));
  expect(runs).toEqual(scopes.map((scope) => Array(3).fill(scope === 'acme' ? 'served' : 'no-chain')));
});

test('Claude with thinking enabled makes the first call of a turn itself, and stats name the setting', async () => {
  const job = { more: { thinking: { type: 'enabled', budget_tokens: 1024 } } };
  await warmUp('@anthropic-ai/sdk', job);
  expect(await play('@anthropic-ai/sdk', { stream: false, ...job })).toEqual(['thinking', 'served', 'served']);
  expect(await play('@anthropic-ai/sdk', { state: 'lost', ...job })).toEqual([
    'thinking',
    expect.not.stringMatching('served'),
  ]);
  await rig.sync();
  expect(await rig.cli('stats')).toMatch(/Declined \d+ of [\d,]+ steps. thinking: .* adaptive/);
});

describe('a Responses agent that leans on stored responses', () => {
  const ask = (responses, more = {}) =>
    responses
      .create({ model: 'gpt-test', instructions: 'Track it.', input: errand().question, tools, ...more })
      .withResponse();
  const tools = [{ type: 'function', name: 'get_parcel', parameters: { type: 'object' } }];
  // Version 5 of the client has no method for this endpoint.
  const compact = (responses, body) =>
    responses.compact?.(body) ?? responses._client.post('/responses/compact', { body });
  const verdict = async (...args) => (await ask(...args)).response.headers.get('x-wellworn-reason');

  test.each<[string, (responses, earlier) => Promise<unknown>]>([
    [
      'previous_response_id',
      (responses, { id, output }) => {
        const result = { type: 'function_call_output', call_id: output.at(-1).call_id, output: '{"state":"lost"}' };
        return responses.create({ model: 'gpt-test', previous_response_id: id, input: [result] });
      },
    ],
    ['conversation', (responses) => ask(responses, { conversation: 'conv_1' })],
    ['retrieve', (responses, { id }) => responses.retrieve(id)],
    ['compact', (responses, { id }) => compact(responses, { model: 'gpt-test', previous_response_id: id })],
  ])('by %s is not served again, in any process, unless it stops storing', async (apiKey, lean) => {
    const [here, elsewhere] = [rig.newShim(), rig.newShim()];
    const [mine, theirs] = [here, elsewhere].map(
      ({ fetch }) => new OpenAI({ apiKey, baseURL: `${provider.origin}/v1`, fetch, maxRetries: 0 }).responses,
    );
    const { data: earlier } = await ask(mine);
    for (let run = 0; run < 30; run += 1) await ask(mine);
    await here.sync();
    expect(await verdict(mine)).toBe('promoted');
    await lean(mine, earlier);
    expect(await verdict(mine)).toBe('declined');
    await here.sync();
    expect([await verdict(theirs), await verdict(theirs, { store: false })]).toEqual(['declined', 'promoted']);
  });
});

test('stats say so when one agent comes with many keys', async () => {
  for (const apiKey of ['t1', 't2', 't3', 't4'])
    await play('openai, Responses', { apiKey, more: { temperature: 0.3 } });
  await rig.sync();
  expect((await rig.report('stats')).splitByKey.map(({ scopes }) => scopes)).toContain(4);
  expect(await rig.cli('stats')).toMatch(/4 different credentials.*`scope`/);
});
