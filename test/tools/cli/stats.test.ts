import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { REASONS } from '../../../runtime/core/guard/table.js';
import { onPostgres } from '../../fleet/postgres.mjs';
import { PATIENTLY, Sandbox } from './sandbox.js';
import { EMPTY_PROGRAM, HOSTILE, HOSTILE_SPELLED, seed } from './seed.js';

test('a missing or empty home gives zeros, and nothing is created', async () => {
  const box = new Sandbox();
  const zeros = { steps: 0, served: 0, audited: 0, live: 0, deopts: {}, chains: [] };
  expect(await box.json('stats')).toMatchObject(zeros);
  expect(readdirSync(box.folder)).toEqual([]);
  mkdirSync(box.home.root);
  expect(await box.json('stats')).toMatchObject(zeros);
  expect(await box.text('stats')).toContain('wellworn demo');
  expect(await box.json('chains')).toEqual({ chains: [] });
  expect(readdirSync(box.home.root)).toEqual([]);
});

test('counts each step once, and tells deopts from other live steps', async () => {
  const box = new Sandbox();
  await seed(box.home, {
    chains: [{ id: 'c1', state: 'promoted', program: EMPTY_PROGRAM }, { id: 'cold' }],
    steps: [
      [10, { outcome: 'served', chain: 'c1' }],
      [2, { outcome: 'audited', reason: 'audit', agreed: 1, chain: 'c1' }],
      [1, { outcome: 'audited', reason: 'audit', agreed: 0, chain: 'c1' }],
      [3, { reason: 'new-words', deopt: 1, chain: 'c1' }],
      [4, { reason: 'no-chain', chain: 'cold' }],
    ],
  });
  const stats = await box.json('stats');
  expect(stats).toMatchObject({ steps: 20, served: 10, audited: 3, live: 7, audits: { compared: 3, agreed: 2 } });
  expect([stats.deopts, stats.otherLive]).toEqual([{ 'new-words': 3 }, { 'no-chain': 4 }]);
  expect(stats.chains).toMatchObject([{ id: 'c1', state: 'promoted', steps: 16, served: 10 }]);
  const text = await box.text('stats');
  expect(text).toContain('Saved 10 of 20 model calls (50%)');
  expect(text).toContain('1 promoted, 0 shadow, 0 demoted');
  expect(text).toContain(`Deopts: 3 of 7 live steps\n  new-words  3  ${REASONS['new-words'].meaning}`);
});

test('says what allowing a tool would save, until it is allowed', async () => {
  const box = new Sandbox();
  const barred = { reason: 'not-allowed', deopt: 1, detail: 'open_valve' };
  await seed(box.home, {
    steps: [
      [5, { ...barred, agreed: 1 }],
      [1, { ...barred, agreed: 0 }],
    ],
  });
  expect((await box.json('stats')).notAllowed).toEqual([{ tool: 'open_valve', steps: 6, agreed: 5 }]);
  expect(await box.text('stats')).toContain('`wellworn allow open_valve` would have saved up to 6');
  await box.text('allow', 'open_valve');
  expect((await box.json('stats')).notAllowed).toEqual([]);
});

test('names lost steps, a missing embedding model and a bad config', async () => {
  const box = new Sandbox();
  const embedder = { state: 'unavailable', problem: 'fetch failed', fix: 'Name a folder.' };
  await seed(box.home, {
    events: [
      { kind: 'dropped', detail: '12 steps' },
      { kind: 'dropped', detail: '3 steps' },
      { kind: 'unreadable-spool', detail: '2 lines' },
    ],
    meta: [{ key: 'embedder', value: JSON.stringify(embedder) }],
  });
  box.configure({ budget: { read: 2 } });
  expect(await box.json('stats')).toMatchObject({ dropped: 15, unreadableLines: 2, embedder });
  const text = await box.text('stats');
  for (const part of ['15 steps dropped', 'fetch failed', 'Name a folder.', 'budget.read'])
    expect(text).toContain(part);
});

test('escape codes in names reach the terminal as text, and JSON keeps their value', async () => {
  const box = new Sandbox();
  await seed(box.home, {
    agent: HOSTILE,
    chains: [{ id: 'c1', anchor: `after ${HOSTILE}`, program: EMPTY_PROGRAM }],
    steps: [[1, { reason: 'not-allowed', deopt: 1, detail: HOSTILE, response_id: 'r1' }]],
  });
  for (const args of [['stats'], ['chains'], ['show', 'c1'], ['log'], ['deopts'], ['explain', 'r1'], ['doctor']]) {
    expect((await box.run(...args)).stdout).toContain(HOSTILE_SPELLED);
    for (const format of [[], ['--json']]) {
      const { stdout } = await box.run(...args, ...format);
      expect(stdout).toContain('\\u202e');
      expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    }
  }
  expect((await box.json('stats')).notAllowed[0].tool).toBe(HOSTILE);
});

test.skipIf(onPostgres)('a broken store is an error that says what to do', async () => {
  const box = new Sandbox();
  mkdirSync(box.home.root);
  writeFileSync(box.home.store, 'This is no database. '.repeat(20));
  const { code, stderr } = await box.run('stats');
  expect(code).toBe(1);
  expect(stderr).toMatch(/store\.db cannot be opened.*\n.*wellworn daemon stop/);
});

const TURN = JSON.stringify({ role: 'assistant', text: 'Done.', calls: [] });
const used = (input_tokens, cached_tokens, more = {}) => ({
  ...{ chain: 'c1', turn: TURN, ms: 501, reason: 'in-shadow' },
  ...{ input_tokens, cached_tokens, output_tokens: 100, ...more },
});
const SERVED = { outcome: 'served', chain: 'c1', turn: TURN };

test('money is what the model cost at the same place, less the cache that served steps let go cold', async () => {
  const box = new Sandbox();
  const cold = used(1000, 0, { afterServed: true, written_tokens: 1000 });
  await seed(box.home, {
    model: 'own-2026-01-01',
    steps: [
      [4, used(1000, 900)],
      [10, SERVED],
      [2, cold],
    ],
  });
  const unpriced = { calls: 10, inputTokens: 10_000, outputTokens: 1000, ms: 5000, dollars: null };
  expect((await box.json('stats')).saved).toMatchObject({ ...unpriced, unpricedModels: ['own-2026-01-01'] });
  expect(await box.text('stats')).not.toContain('$');

  box.configure({ prices: { own: { input: 10, cacheRead: 1, cacheWrite: 12.5, output: 50 } } });
  const { dollars, cachePenalty } = (await box.json('stats')).saved;
  expect(cachePenalty).toBeCloseTo((2 * (1000 * 12.5 - (100 * 10 + 900))) / 1e6, 9);
  expect(dollars).toBeCloseTo((10 * (100 * 10 + 900 + 100 * 50)) / 1e6 - cachePenalty, 9);
});

test('a known model has its list price, and a served step with no live one beside it has none', async () => {
  const box = new Sandbox();
  const steps = [
    [1, used(1000, 0)],
    [2, SERVED],
    [3, { ...SERVED, chain: 'c2' }],
  ];
  await seed(box.home, { model: 'gpt-4o-2024-08-06', steps });
  const { saved } = await box.json('stats');
  expect(saved).toMatchObject({ calls: 5, metered: 2, priced: 2, prices: [{ source: 'openai' }] });
  expect(saved.dollars).toBeCloseTo((2 * (1000 * 2.5 + 100 * 10)) / 1e6, 9);
  expect(await box.text('stats')).toContain('for 2 of 5 served calls');
});

test('counts by agent and period, and refuses a period that it cannot read', async () => {
  const box = new Sandbox();
  const now = Date.UTC(2026, 2, 10, 12);
  box.environment.now = () => now;
  const ago = (hours: number) => now - hours * 3_600_000;
  const steps = [
    [1, { at: ago(0.5) }],
    [2, { at: ago(5), agent: 'other' }],
    [4, { at: ago(24 * 9) }],
    [8, { at: Date.UTC(2020, 1, 29, 12) }],
  ];
  await seed(box.home, { steps });
  const counted = async (...flags: string[]) => (await box.json('stats', ...flags)).steps;
  expect(await counted('--since', '1h')).toBe(1);
  expect(await counted('--since', '7d', '--until', '2h')).toBe(2);
  expect(await counted('--since', '2w', '--agent', 'keeper')).toBe(5);
  expect(await counted('--since', '2020-02-29', '--until', '2020-03-01 00:00')).toBe(8);
  expect((await box.json('stats')).agents).toMatchObject([
    { agent: 'keeper', steps: 13 },
    { agent: 'other', steps: 2 },
  ]);
  for (const since of ['yesterday', '2026-02-30', '3/4/2026', '24'])
    expect(await box.run('stats', '--since', since)).toMatchObject({ code: 1, stderr: expect.stringContaining('24h') });
});

test('audits stand beside their budget with a bound, and the mode shadow is a dry run', async () => {
  const box = new Sandbox();
  const audit = { outcome: 'audited', reason: 'audit', kind: 'write', budget: 0.05 };
  const dry = { reason: 'shadow-mode' };
  await seed(box.home, {
    steps: [
      [199, { ...audit, agreed: 1 }],
      [1, { ...audit, agreed: 0 }],
      [9, { ...dry, agreed: 1 }],
      [1, { ...dry, agreed: 0 }],
    ],
  });
  const { agreement, dryRun } = await box.json('stats');
  expect(agreement).toMatchObject([{ kind: 'write', budget: 0.05, compared: 200, agreed: 199, confidence: 0.95 }]);
  // The exact binomial bound, which holds for one look only, is 2.35%.
  expect(agreement[0].wrongAtMost).toBeGreaterThan(0.0235);
  expect(agreement[0].wrongAtMost).toBeLessThan(0.04);
  expect(dryRun).toEqual({ steps: 10, compared: 10, agreed: 9 });
  expect(await box.text('stats')).toContain('served 10 of 210 calls (4.8%), and been right in 9 of 10 (90%)');
});

test('--watch shows steps that come later, and ends when it is told to', async () => {
  const box = new Sandbox();
  const { output, abort, ended } = box.begin('stats', '--watch', '--json');
  const latest = () => JSON.parse(output.stdout.split('\n').at(-2) ?? '{}').steps;
  await expect.poll(latest, PATIENTLY).toBe(0);
  await seed(box.home, { steps: [[3, {}]] });
  await expect.poll(latest, PATIENTLY).toBe(3);
  abort();
  expect((await ended).code).toBe(0);
});
